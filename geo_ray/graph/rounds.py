"""The step over the whole corpus: users vote, accounts reply, and each user gets what they were told."""

import polars as pl

from geo_ray.graph.accounts import Accounts
from geo_ray.graph.votes import CERTAIN, FANS, TALLY, TOLD, replies, thinned, votes_of
from geo_ray.shards import Shards, Stage, column
from geo_ray.text.hashing import hash_exactly


def exchange(voices: Shards, accounts: Accounts) -> Shards:
    """The replies to each user. `voices`: `user_id`, CONTACT_COLUMNS, `place` and `weight`."""

    def vote(users: pl.DataFrame) -> pl.DataFrame:
        users = users.with_columns(user=_user_keys(users), is_known=accounts.locates(users["accounts"]))
        votes = votes_of(users, "user", "is_known")
        # The model has counted the geotags of the users that it was trained on.
        is_counted = pl.col("is_known") & (pl.col("weight") == CERTAIN) & (pl.col("tie") == FANS)
        return thinned(votes.filter(~(is_counted & accounts.has(votes["account"].to_numpy()))).drop("is_known"))

    return voices.map(vote).regroup(column("account"), replies)


def with_replies(users: Shards, told: Shards, stage: Stage, task: str | None = None) -> Shards:
    """Run `stage` on the users, with TOLD for those who were told anything."""

    def attach(rows: pl.DataFrame, answers: pl.DataFrame | None) -> pl.DataFrame:
        answers = pl.DataFrame(schema={"user": pl.UInt64, **TALLY}) if answers is None else answers
        listed = answers.group_by("user").agg(pl.struct(*TALLY).alias(TOLD))
        joined = rows.with_columns(user=_user_keys(rows)).join(listed, on="user", how="left", maintain_order="left")
        return stage(joined.drop("user"))

    return users.join(told, _user_keys, attach, task)


def _user_keys(rows: pl.DataFrame) -> pl.Series:
    return rows["user"] if "user" in rows else pl.Series(hash_exactly(rows["user_id"]))
