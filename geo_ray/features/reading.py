"""All that a witness may see of a batch of subjects."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from geo_ray.posts.habits import HABITS
from geo_ray.posts.schema import VISIBLE
from geo_ray.text.tokens import Tokens, tokenise

READABLE = *VISIBLE, *HABITS, "contact_handles", "mentioners"
# Several times what Twitter allows in a profile; for text, all of a user's posts together.
MOST_CHARACTERS = {
    "user_location": 200,
    "user_name": 200,
    "user_timezone": 200,
    "user_description": 1000,
    "text": 30_000,
}
# A batch's arrays should stay in the processor's cache, whether its subjects have one post each or hundreds.
BATCH_BYTES, BYTES_BESIDE_TEXT = 2 << 20, 400


def in_batches(subjects: pl.DataFrame, batch_bytes: int = BATCH_BYTES) -> Iterator[pl.DataFrame]:
    """At least one, though it be empty."""
    sizes = subjects["text"].str.len_bytes().fill_null(0).to_numpy().astype(np.int64) + BYTES_BESIDE_TEXT
    cuts = np.flatnonzero(np.diff(sizes.cumsum() // batch_bytes)) + 1
    return (subjects[start:end] for start, end in pairwise([0, *cuts, len(subjects)]))


class Reading:
    """Holds no label and no id, and tokenises each field once, however many witnesses ask."""

    def __init__(self, subjects: pl.DataFrame) -> None:
        self.subjects = subjects[[name for name in READABLE if name in subjects]]
        self._tokens: dict[str, Tokens] = {}

    def tokens(self, field: str) -> Tokens:
        if field not in self._tokens:
            self._tokens[field] = tokenise(self.subjects[field].str.head(MOST_CHARACTERS[field]))
        return self._tokens[field]
