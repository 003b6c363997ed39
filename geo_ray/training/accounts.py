"""Tally what the labelled users say of each account, leaving out whoever must stay unseen."""

from collections.abc import Sequence

import polars as pl

from geo_ray.config import GraphConfig
from geo_ray.features.targets import place_labels
from geo_ray.graph.accounts import Accounts
from geo_ray.graph.votes import CERTAIN, HOME, tally, votes_of
from geo_ray.posts.holdout import fold_draws, owners
from geo_ray.shards import column
from geo_ray.training.prepare import Prepared


def tally_accounts(prepared: Prepared, hidden: Sequence[pl.Expr], config: GraphConfig) -> list[Accounts]:
    """One table for each of `hidden`, which picks by `role` and `fold_draw` the users whose labels it must not have."""
    known, buckets = prepared.known, prepared.examples.buckets

    def vote(examples: pl.DataFrame) -> pl.DataFrame:
        placed = examples.with_columns(
            owner=owners(examples),
            place=pl.Series(place_labels(examples).place, dtype=pl.Int32),
            fold_draw=fold_draws(examples),
        )
        # Where examples are posts, their author votes once, from their commonest city.
        placed = placed.filter(pl.col("place") >= 0).with_columns(
            pl.col("place").mode().min().over("owner"), weight=CERTAIN
        )
        return votes_of(placed, "owner", "role", "fold_draw").unique().drop("owner")

    def tallies(votes: pl.DataFrame) -> pl.DataFrame:
        parts = (_worth_keeping(tally(votes.filter(~unseen)), config, buckets) for unseen in hidden)
        return pl.concat(part.with_columns(table=number) for number, part in enumerate(parts))

    votes = prepared.examples.map(vote).kept()
    counted = votes.regroup(column("account"), tallies).collect()
    # --known-users may list someone who is hidden here.
    listed = (
        votes.map(lambda own: own.filter(tie=HOME).join(known, on="account", how="semi")).collect()
        if len(known)
        else known
    )
    return [
        Accounts.of(counted.filter(table=number) if len(counted) else counted).with_homes(
            known.join(listed.filter(unseen), on="account", how="anti") if len(listed) else known
        )
        for number, unseen in enumerate(hidden)
    ]


def _worth_keeping(rows: pl.DataFrame, config: GraphConfig, buckets: int) -> pl.DataFrame:
    """Accounts that have a home come first, and then those with the most fans."""
    is_home = pl.col("tie") == HOME
    accounts = rows.group_by("account").agg(has_home=is_home.any(), fans=pl.col("voters").filter(~is_home).sum())
    accounts = accounts.filter(pl.col("has_home") | (pl.col("fans") >= config.min_users))
    best = accounts.sort("has_home", "fans", "account", descending=True).head(max(config.max_accounts // buckets, 1))
    return rows.join(best, on="account", how="semi")
