"""GiNZA's named entities, of the classes that Yamamoto and Inui take for places (their footnote 8)."""

import functools
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import Any

from geo_ray.errors import INSTALL_JA, UsageError

# The footnote's "Archaeological Place, Other Bay" is a misplaced comma.
CLASSES = frozenset(
    """Airport Amusement_Park Archaeological_Place_Other Bay Bridge Canal Car_Stop City Company Continental_Region
    Corporation_Other Country County Domestic_Region Earthquake Facility_Other Facility_Part Game
    Geological_Region_Other GOE_Other Government GPE_Other International_Organization Island Lake Location_Other
    Mountain Museum Occasion_Other Organization_Other Park Port Postal_Address Pro_Sports_Organization Province
    Public_Institution Railroad Religious_Festival Research_Institute River Road School Sea Show_Organization Spa
    Sports_Facility Sports_League Sports_Organization_Other Station Theater Tumulus Tunnel War Water_Route
    Worship_Place Zoo""".split()  # noqa: SIM905
)
# Sudachi refuses more than 49,149 bytes, as written or as normalised.
MOST_BYTES = 40_000
BATCH_TEXTS, REMEMBERED_TEXTS = 32, 50_000

_lock = threading.Lock()
# Training reads each text several times, and GiNZA takes longer than all the rest.
_remembered: dict[str, list[tuple[int, int, str]]] = {}


def require_ginza() -> None:
    if not find_spec("ja_ginza"):
        raise UsageError(f"GiNZA is not installed. {INSTALL_JA} Or do without: --set entities.finder=dictionary.")


def named_spans(texts: Iterable[str | None]) -> list[tuple[int, int, int, str]]:
    """Each mention's row, the bytes that it starts and ends at, and its words."""
    listed = [text or "" for text in texts]
    with _lock:
        if len(_remembered) > REMEMBERED_TEXTS:
            _remembered.clear()
        new = [text for text in dict.fromkeys(listed) if text not in _remembered]
        for text, document in zip(new, language().pipe(map(_cut, new), batch_size=BATCH_TEXTS), strict=True):
            _remembered[text] = list(_places_in(document))
        return [(row, *span) for row, text in enumerate(listed) for span in _remembered[text]]


@functools.cache
def language() -> Any:
    require_ginza()
    import spacy
    from thinc.api import use_ops

    # `ner` finds nothing without `tok2vec`, and NumPy multiplies faster than thinc's own BLIS.
    with use_ops("numpy", use_blis=False):
        return spacy.load("ja_ginza", enable=["tok2vec", "ner"])


def _places_in(document: Any) -> Iterator[tuple[int, int, str]]:
    text = document.text
    for span in document.ents:
        if span.label_ in CLASSES:
            start = len(text[: span.start_char].encode())
            yield start, start + len(span.text.encode()), span.text


def _cut(text: str) -> str:
    while max(len(text.encode()), len(unicodedata.normalize("NFKC", text).encode())) > MOST_BYTES:
        text = text[: len(text) * 3 // 4]
    return text
