"""The accounts that a model knows: where each one is, or where those who mention it are."""

import functools
from dataclasses import dataclass

import numpy as np
import polars as pl

from geo_ray.arrays import Ragged, offsets_of, rows_of
from geo_ray.graph.votes import CERTAIN, HOME, TALLY
from geo_ray.text.hashing import build_index, find_all


@dataclass(frozen=True, eq=False)
class Accounts:
    table: pl.DataFrame  # TALLY, in order

    @classmethod
    def of(cls, *tallies: pl.DataFrame) -> "Accounts":
        rows = [tally.select(*TALLY).cast(TALLY) for tally in tallies if len(tally)]
        return cls(pl.concat([pl.DataFrame(schema=TALLY), *rows]).sort(pl.all()))

    def with_homes(self, homes: pl.DataFrame) -> "Accounts":
        """`homes`: `account` and `place`, which replace what was known."""
        others = self.table.filter((pl.col("tie") != HOME) | ~pl.col("account").is_in(homes["account"].implode()))
        return Accounts.of(others, homes.with_columns(tie=HOME, weight=CERTAIN, voters=1))

    def rows_about(self, accounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs: a position in `accounts`, and a row of the table."""
        index, starts = self._index
        found = find_all(index, accounts)
        asked = np.flatnonzero(found >= 0)
        first, counts = starts[found[asked]], starts[found[asked] + 1] - starts[found[asked]]
        return np.repeat(asked, counts), np.repeat(first - counts.cumsum() + counts, counts) + np.arange(counts.sum())

    def has(self, accounts: np.ndarray) -> np.ndarray:
        return find_all(self._index[0], accounts) >= 0

    def locates(self, accounts: pl.Series) -> np.ndarray:
        """Whether it has a home for any account of each list."""
        names = Ragged.of_lists(accounts)
        which, row = self.rows_about(names.values)
        homes = which[self.columns["tie"][row] == HOME]
        return np.bincount(rows_of(names.offsets)[homes], minlength=len(accounts)) > 0

    @functools.cached_property
    def columns(self) -> dict[str, np.ndarray]:
        return {column.name: column.to_numpy() for column in self.table}

    @functools.cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        accounts, number = np.unique(self.columns["account"], return_inverse=True)
        return build_index(accounts), offsets_of(number, len(accounts))
