"""What each character counts as, and the plain form that it is compared in."""

import functools
import unicodedata
from pathlib import Path

import numpy as np

from geo_ray.cache import cached_folder, map_array

# UNSPACED letters belong to scripts that do not mark where a word ends.
SPACE, IGNORED, COMMA, BREAK, HASH_SIGN, AT_SIGN, LOWER, UPPER, DIGIT, UNSPACED, SYMBOL = range(11)
CLASS_SHIFT = 24
CHARACTERS = 0x20000

_PUNCTUATION = {
    **dict.fromkeys(" \t.-_‐", SPACE),
    **dict.fromkeys("'’‘`´ʻʼʿʾـ", IGNORED),
    **dict.fromkeys(",،、", COMMA),
    "#": HASH_SIGN,
    "@": AT_SIGN,
}
_SPELLINGS = str.maketrans("ıøłđðæœةىیکヶヵ", "ioldd" + "ao" + "هييك" + "ケカ")
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")


@functools.cache
def alphabet() -> np.ndarray:
    """For each code point: its class << CLASS_SHIFT | its plain form."""

    def build(folder: Path) -> None:
        entries = (_describe(chr(code)) for code in range(CHARACTERS))
        table = np.array([kind << CLASS_SHIFT | ord(plain) for kind, plain in entries], np.uint32)
        np.save(folder / "alphabet.npy", table)

    inputs = [Path(__file__).read_bytes(), unicodedata.unidata_version.encode()]
    return map_array(cached_folder("alphabet", inputs, build) / "alphabet.npy")


def _describe(written: str) -> tuple[int, str]:
    normal = unicodedata.normalize("NFKC", written)
    char = normal if len(normal) == 1 else written
    category, name = unicodedata.category(char), unicodedata.name(char, "")
    if char in _PUNCTUATION:
        return _PUNCTUATION[char], char
    # A flag is two regional indicators, which read as a two-letter name.
    if (category[0] in "LM" and name.startswith(_UNSPACED_SCRIPTS)) or name.startswith("REGIONAL INDICATOR"):
        return UNSPACED, char.translate(_SPELLINGS)
    is_accent = category[0] == "M" and name.startswith(("COMBINING", "ARABIC", "HEBREW", "VARIATION"))
    if is_accent or category == "Cf" or char == "\0":
        return IGNORED, char
    if category[0] in "LM":
        plain = unicodedata.normalize("NFKD", char.casefold())[0].casefold()[0]
        return UPPER if char.isupper() else LOWER, plain.translate(_SPELLINGS)
    if category == "Nd":
        return DIGIT, str(unicodedata.digit(char))
    return SYMBOL if category in ("So", "Cn") else BREAK, char
