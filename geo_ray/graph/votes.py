"""Votes: each user tells the accounts that they are, and those that they mention, where they seem to be.

An account tallies its votes and answers each voter once, so the work grows with the mentions and never with
the pairs of users who share an account.
"""

from typing import Any

import polars as pl

from geo_ray.places.gazetteer import gazetteer

# What a row of a tally is about: the account itself, those who mention it, or those who mention the one who asks.
HOME, FANS, OWN_FANS = range(3)
# Weights are whole numbers, so that their sums do not depend on the order. This is a geotag's.
CERTAIN = 100
# Stands for the fans who are nowhere in particular, or in none of the account's main places.
REST = -1
MOST_PLACES = 6
# An account that gets more votes than this says little of place. It answers nobody.
MOST_VOTES = 10_000
TALLY: dict[Any, Any] = {"account": pl.UInt64, "tie": pl.Int8, **dict.fromkeys(["place", "weight", "voters"], pl.Int32)}
# A column of subjects: what the rest of the corpus told each, as a list of such rows.
TOLD = "told"


def votes_of(voices: pl.DataFrame, *carried: str) -> pl.DataFrame:
    """`voices`: CONTACT_COLUMNS, `place` and `weight`."""
    both = (
        voices.select("place", "weight", *carried, account=accounts, tie=pl.lit(tie, pl.Int8))
        for accounts, tie in (("accounts", HOME), ("contacts", FANS))
    )
    return pl.concat(both).explode("account").drop_nulls("account")


def thinned(votes: pl.DataFrame) -> pl.DataFrame:
    """Without the votes that only prove again that an account has too many, so that no worker gets them all."""
    if len(votes) <= MOST_VOTES or votes["account"].unique_counts().le(MOST_VOTES).all():
        return votes
    return votes.filter(pl.int_range(pl.len()).over("account") <= MOST_VOTES)


def tally(votes: pl.DataFrame) -> pl.DataFrame:
    """Each account's home, and its fans by place. `votes` holds all the votes of its accounts."""
    return pl.concat([_homes(votes), _count(_in_main_places(votes))])


def replies(votes: pl.DataFrame) -> pl.DataFrame:
    """What each `user` learns from the other voters: TALLY's columns, less their own vote."""
    voters = pl.len().over("account")
    votes = votes.filter(voters.is_between(2, MOST_VOTES), pl.col("weight").max().over("account") > 0)
    fans = _in_main_places(votes)
    counts = _count(fans)
    is_own = pl.col("place") == pl.col("own_place")
    of_fellows = (
        fans.select("user", "account", own_place="place", own_weight="weight")
        .join(counts, on="account")
        .with_columns(pl.col("weight") - is_own * pl.col("own_weight"), pl.col("voters") - is_own.cast(pl.Int32))
        .filter(pl.col("voters") > 0)
    )
    of_contacts = fans.select("user", "account").join(_homes(votes), on="account")
    of_own_fans = votes.filter(tie=HOME).select("user", "account").join(counts, on="account")
    parts = of_fellows, of_contacts, of_own_fans.with_columns(tie=OWN_FANS)
    return pl.concat(part.select("user", *TALLY).cast(TALLY) for part in parts)


def _homes(votes: pl.DataFrame) -> pl.DataFrame:
    homes = votes.filter(pl.col("weight") > 0, tie=HOME).sort("weight", "place", descending=True)
    return homes.unique("account", keep="first").with_columns(voters=1).select(*TALLY).cast(TALLY)


def _in_main_places(votes: pl.DataFrame) -> pl.DataFrame:
    """The fans' votes. Where an account has many, suburbs join their city, and the lesser places become REST."""
    fans = votes.filter(tie=FANS).with_columns(many=pl.len().over("account") > MOST_PLACES)
    crowd = fans.filter("many")
    crowd = crowd.with_columns(place=pl.Series(gazetteer().places.metro[crowd["place"].to_numpy()], dtype=pl.Int32))
    sums = crowd.group_by("account", "place").agg(pl.sum("weight")).sort("weight", "place", descending=True)
    main = sums.group_by("account").head(MOST_PLACES).select("account", "place", is_main=True)
    fans = pl.concat([fans.filter(~pl.col("many")), crowd.join(main, ["account", "place"], "left")], how="diagonal")
    is_placed = (pl.col("weight") > 0) & (~pl.col("many") | pl.col("is_main").is_not_null())
    return fans.with_columns(place=pl.when(is_placed).then("place").otherwise(REST))


def _count(fans: pl.DataFrame) -> pl.DataFrame:
    counts = fans.group_by("account", "tie", "place").agg(pl.sum("weight"), voters=pl.len())
    return counts.select(*TALLY).cast(TALLY)
