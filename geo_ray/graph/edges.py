"""The undirected @-mention graph of Ebrahimi et al. (2018), section 4.2."""

import polars as pl

from geo_ray.shards import Shards, Stage, column

# An account that has no post in the archive needs this many different users to mention it.
LEAST_EXTERNAL_DEGREE = 3
MOST_MENTIONERS = 1000
EXTERNAL = "external-"


def mention_edges(users: Shards) -> Shards:
    """`user_id`, who mentions `other`: a user's id, or EXTERNAL and a hash. A mutual mention makes two rows."""

    def connect(named: pl.DataFrame) -> pl.DataFrame:
        mentions = named.filter(~pl.col("is_own")).join(_owners(named), on="account", how="left")
        is_kept = pl.col("other").is_not_null() | (pl.len().over("account") >= LEAST_EXTERNAL_DEGREE)
        other = pl.col("other").fill_null(EXTERNAL + pl.col("account").cast(pl.String))
        return mentions.filter(is_kept).select("user_id", other)

    return users.map(_named_accounts).regroup(column("account"), connect)


def with_mentioners(users: Shards, stage: Stage, task: str | None = None) -> Shards:
    """Run `stage` on the users, with `mentioners`: the handles of those who mention each one."""

    def connect(named: pl.DataFrame) -> pl.DataFrame:
        return named.filter(~pl.col("is_own")).join(_owners(named), on="account").select("handle", user_id="other")

    def attach(rows: pl.DataFrame, mentions: pl.DataFrame | None) -> pl.DataFrame:
        mentions = pl.DataFrame(schema={"user_id": pl.String, "handle": pl.UInt64}) if mentions is None else mentions
        listed = mentions.group_by("user_id").agg(mentioners=pl.col("handle").unique().sort().head(MOST_MENTIONERS))
        return stage(rows.join(listed, "user_id", "left", maintain_order="left"))

    return users.join(users.map(_named_accounts).regroup(column("account"), connect), column("user_id"), attach, task)


def _named_accounts(users: pl.DataFrame) -> pl.DataFrame:
    """A row for each account that a user is, or mentions."""
    who = "user_id", pl.col("accounts").list.first().alias("handle")
    both = (users.select(*who, account=name, is_own=name == "accounts") for name in ("accounts", "contacts"))
    return pl.concat(both).explode("account").drop_nulls("account")


def _owners(named: pl.DataFrame) -> pl.DataFrame:
    """A handle that two users have held goes to one of them."""
    return named.filter("is_own").group_by("account").agg(other=pl.min("user_id"))
