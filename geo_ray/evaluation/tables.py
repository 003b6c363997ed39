"""The tables of Yamamoto and Inui (2024): by number of mentions, by region, and one model against another."""

from collections.abc import Sequence
from typing import Any

import polars as pl

MOST_MENTIONS = 4


def by_mentions(outcomes: pl.DataFrame) -> dict[str, Any]:
    """Their Tables 2 to 4. `outcomes`: in_region, as_promised and mentions."""
    mentions = pl.col("mentions")
    groups = {str(count): mentions == count for count in range(MOST_MENTIONS)}
    groups[f"{MOST_MENTIONS}+"] = mentions >= MOST_MENTIONS
    return {
        "by_mentions": {name: _accuracy(outcomes.filter(test)) for name, test in groups.items()},
        "with_mentions": _accuracy(outcomes.filter(mentions > 0)),
    }


def by_region(outcomes: pl.DataFrame, names: Sequence[str] | pl.Series) -> list[dict[str, Any]]:
    """Their Table 5, for each region that was true or answered. `outcomes`: true_region and answered_region."""
    true = outcomes.group_by(region="true_region").agg(n=pl.len(), right=pl.sum("in_region"))
    answered = outcomes.group_by(region="answered_region").agg(answered=pl.len())
    counts = true.join(answered, on="region", how="full", coalesce=True).fill_null(0).sort("region")
    right, n, answered_n = 100.0 * pl.col("right"), pl.col("n"), pl.col("answered")
    shares = {"precision": right / answered_n, "recall": right / n, "f_score": 2 * right / (n + answered_n)}
    table = counts.select("region", "n", **{name: share.fill_nan(None).round(4) for name, share in shares.items()})
    return [{**row, "region": names[row["region"]]} for row in table.to_dicts()]


def sign_test(is_right: pl.Series, other_is_right: pl.Series) -> dict[str, Any]:
    """Two-sided, on the subjects that only one of the two gets right."""
    from scipy.stats import binomtest

    wins, losses = int((is_right & ~other_is_right).sum()), int((~is_right & other_is_right).sum())
    return {
        "wins": wins,
        "losses": losses,
        "p_value": float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0,
    }


def _accuracy(outcomes: pl.DataFrame) -> dict[str, Any]:
    accuracy = round(100 * outcomes["in_region"].sum() / len(outcomes), 4) if len(outcomes) else None
    return {"n": len(outcomes), "accuracy": accuracy}
