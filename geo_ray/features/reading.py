"""All that a witness may see of a batch of subjects."""

import functools
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from geo_ray.entities.linker import FIELDS, GIVEN, Linker, Links
from geo_ray.posts.habits import HABITS
from geo_ray.posts.schema import VISIBLE
from geo_ray.text.tokens import Tokens, tokenise

READABLE = *VISIBLE, *HABITS, "contact_handles", "mentioners", GIVEN
# Several times what Twitter allows in a profile; for text, all of a user's posts together.
MOST_CHARACTERS = {
    "user_location": 200,
    "user_name": 200,
    "user_timezone": 200,
    "user_description": 1000,
    "text": 30_000,
}
_CUT_SHORT = [pl.col(name).str.head(most) for name, most in MOST_CHARACTERS.items()]
# A batch's arrays should stay in the processor's cache, whether its subjects have one post each or hundreds.
BATCH_BYTES, BYTES_BESIDE_TEXT = 2 << 20, 400


def in_batches(subjects: pl.DataFrame, batch_bytes: int = BATCH_BYTES) -> Iterator[pl.DataFrame]:
    """At least one, though it be empty."""
    sizes = subjects["text"].str.len_bytes().fill_null(0).to_numpy().astype(np.int64) + BYTES_BESIDE_TEXT
    cuts = np.flatnonzero(np.diff(sizes.cumsum() // batch_bytes)) + 1
    return (subjects[start:end] for start, end in pairwise([0, *cuts, len(subjects)]))


class Reading:
    """Holds no label and no id, and tokenises and links each field once, however many witnesses ask."""

    def __init__(self, subjects: pl.DataFrame, linker: Linker | None = None) -> None:
        self.subjects, self.linker = subjects[[name for name in READABLE if name in subjects]], linker
        self._tokens: dict[str, Tokens] = {}
        self._links: Links | None = None

    def field(self, name: str) -> pl.Series:
        return self._fields[name]

    @functools.cached_property
    def _fields(self) -> pl.DataFrame:
        return self.subjects.select(_CUT_SHORT)

    def tokens(self, field: str) -> Tokens:
        if field not in self._tokens:
            self._tokens[field] = tokenise(self.field(field))
        return self._tokens[field]

    @property
    def links(self) -> Links:
        assert self.linker
        if self._links is None:
            self._links = self.linker(
                {name: self.field(name) for name in FIELDS}, self.subjects.get_column(GIVEN, default=None)
            )
        return self._links
