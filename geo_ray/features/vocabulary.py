"""Choose the tokens that a model keeps, by how many users use each."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from geo_ray.config import EncoderConfig
from geo_ray.posts.holdout import owners
from geo_ray.shards import Shards, column

# A rarer token could give a person away.
LEAST_USERS = 3
NO_VOCABULARY = np.empty(0, np.uint64), np.empty(0, bool)


class Uses(NamedTuple):
    """Each time that a subject uses a token."""

    row: np.ndarray
    token: np.ndarray
    is_word: bool = True  # `min_count` applies
    is_self: bool = False  # it is the subject's own account, which one other user's mention is enough to keep
    is_handle: np.ndarray | bool = False


def choose_vocabulary(
    examples: Shards, uses_in: Callable[[pl.DataFrame], Iterable[Uses]], config: EncoderConfig
) -> tuple[np.ndarray, np.ndarray]:
    """The tokens, and which are handles. No piece of `examples` may share a user with another."""

    def count(subjects: pl.DataFrame) -> pl.DataFrame:
        user = owners(subjects).rank("dense").fill_null(0).to_numpy()
        uses = pl.concat(
            pl.DataFrame({"token": own.token, "user": user[own.row]}).with_columns(
                is_word=own.is_word, is_self=own.is_self, is_handle=own.is_handle
            )
            for own in uses_in(subjects)
        )
        users = pl.col("user").n_unique() + pl.col("is_self").any().cast(pl.UInt32) * (LEAST_USERS - 2)
        return uses.group_by("token").agg(pl.first("is_word", "is_handle"), users=users, uses=pl.len())

    def commonest(counts: pl.DataFrame, most: int = 2 * config.max_tokens // examples.buckets + 1000) -> pl.DataFrame:
        totals = counts.group_by("token").agg(pl.first("is_word", "is_handle"), pl.sum("users", "uses"))
        totals = totals.filter(
            pl.col("users") >= LEAST_USERS, ~pl.col("is_word") | (pl.col("uses") >= config.min_count)
        )
        return totals.sort("users", "token", descending=True).head(most)

    shortlist = examples.map(count).regroup(column("token"), commonest).collect()
    if shortlist.is_empty():
        return NO_VOCABULARY
    chosen = commonest(shortlist, config.max_tokens)
    return chosen["token"].to_numpy(), chosen["is_handle"].to_numpy()
