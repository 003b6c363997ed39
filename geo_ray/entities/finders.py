"""Mention finders: where in each text a name of the knowledge base is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from geo_ray.arrays import rows_of
from geo_ray.entities.catalogue import without_katakana_dots
from geo_ray.entities.ginza import named_spans
from geo_ray.places.mentions import find_mentions
from geo_ray.places.tables import Names
from geo_ray.text.hashing import find_all, hash_names
from geo_ray.text.tokens import tokenise_with_origins
from geo_ray.text.words import join_words

# Word boundaries and `log_odds` sort out Japanese names that are also plain words, so few are skipped.
UNSPACED_FLOOR = -1.2


class Spans(NamedTuple):
    """In the order of the texts, and of the mentions in each."""

    row: np.ndarray
    start: np.ndarray  # in bytes of UTF-8
    end: np.ndarray
    name: np.ndarray


Finder = Callable[[pl.Series, Names], Spans]


def find_in_dictionary(texts: pl.Series, names: Names, in_prose: bool = True, in_words: bool = True) -> Spans:
    """The longest names that start and end where words do. In prose, not those that are commoner as plain words."""
    letters, origins = tokenise_with_origins(without_katakana_dots(texts))
    words = join_words(letters) if in_words else letters
    found = find_mentions(words, names, in_prose, UNSPACED_FLOOR)
    start, end = origins[words.starts[found.first], 0], origins[words.starts[found.end] - 1, 1]
    return Spans(rows_of(found.rows), start, end, found.name)


def find_with_ginza(texts: pl.Series, names: Names) -> Spans:
    spans = pl.DataFrame(named_spans(texts), {"row": int, "start": int, "end": int, "mention": str}, orient="row")
    name = names_of(spans["mention"], names)
    return Spans._make(column[name >= 0] for column in (*spans.drop("mention").to_numpy().T, name))


def names_of(mentions: pl.Series, names: Names) -> np.ndarray:
    """-1 for one that has no candidate."""
    name = find_all(names.lookup, hash_names(mentions))
    return np.where(names.senses[name + 1] > names.senses[name], name, -1)


FINDERS: dict[str, Finder] = {"dictionary": find_in_dictionary, "ginza": find_with_ginza}
