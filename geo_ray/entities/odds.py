"""The odds that a mention means one of its candidates and that its author is there, going by how it is written."""

import numpy as np
import polars as pl

from geo_ray.arrays import utf8_bytes
from geo_ray.entities.finders import Spans
from geo_ray.places.tables import Names

# Log odds, chosen as docs/entities.md describes.
PER_DISTINCTNESS, DISTINCTNESS_RANGE = 1.25, (-2, 2)
PER_LETTER, LETTER_RANGE = 0.8, (2, 4)  # a letter is three bytes, as in Japanese
PER_LOG_OF_REPEATS = 0.5
AS_A_PLACE, END_OF_LONGER_NAME, IN_HIRAGANA, BEFORE_NUMBER = 0.5, -1.0, -1.2, -1.8
_RANKS, _PLACE_ENDINGS = list(map(ord, "市区町村県府駅")), list(map(ord, "市区町村郡駅川山島湾港地"))
# After these a new name starts: "the former", "the same", and the rank of the name before.
_OPENERS = list(map(ord, "旧元現同都府県市区町郡"))
_KANJI, _HIRAGANA = (0x4E00, 0x9FFF), (0x3041, 0x309F)


def log_odds(spans: Spans, texts: pl.Series, names: Names) -> np.ndarray:
    """Low for the 田村 in 金田村, and for the era in 大正12年."""
    offsets, data = utf8_bytes(texts)
    begins, ends = offsets[spans.row], offsets[spans.row + 1]

    def letter_at(at: np.ndarray) -> np.ndarray:
        """Right for letters of one and of three bytes. 0 outside the text."""
        first, second, third = (data[(begins + at + byte).clip(0, len(data) - 1)].astype(int) for byte in range(3))
        letter = np.where(first >> 4 == 14, (first & 15) << 12 | (second & 63) << 6 | third & 63, first)
        return letter * ((at >= 0) & (begins + at < ends))

    before, first, last, after = map(letter_at, (spans.start - 3, spans.start, spans.end - 3, spans.end))
    length = (spans.end - spans.start) / 3
    _, which, repeats = np.unique(spans.row * len(names.words) + spans.name, return_inverse=True, return_counts=True)
    return (
        PER_DISTINCTNESS * names.distinctness[spans.name].clip(*DISTINCTNESS_RANGE)
        + PER_LETTER * (length.clip(*LETTER_RANGE) - LETTER_RANGE[0])
        + AS_A_PLACE * (np.isin(after, _PLACE_ENDINGS) | (np.isin(last, _RANKS) & (length > 2)))
        + PER_LOG_OF_REPEATS * np.log(repeats[which])
        + END_OF_LONGER_NAME * (_is_in(before, _KANJI) & ~np.isin(before, _OPENERS))
        + IN_HIRAGANA * (_is_in(first, _HIRAGANA) & _is_in(last, _HIRAGANA))
        + BEFORE_NUMBER * (_is_in(after, (ord("0"), ord("9"))) | _is_in(after, (ord("０"), ord("９"))))
    )


def _is_in(letters: np.ndarray, block: tuple[int, int]) -> np.ndarray:
    return (block[0] <= letters) & (letters <= block[1])
