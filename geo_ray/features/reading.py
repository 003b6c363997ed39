"""All that a witness may see of a batch of subjects."""

import polars as pl

from geo_ray.posts.schema import VISIBLE
from geo_ray.text.tokens import Tokens, tokenise

MOST_CHARACTERS = 30_000


class Reading:
    """Holds no label and no id, and tokenises each field once, however many witnesses ask."""

    def __init__(self, subjects: pl.DataFrame) -> None:
        self.subjects = subjects[list(VISIBLE)]
        self._tokens: dict[str, Tokens] = {}

    def tokens(self, field: str) -> Tokens:
        if field not in self._tokens:
            self._tokens[field] = tokenise(self.subjects[field].str.head(MOST_CHARACTERS))
        return self._tokens[field]
