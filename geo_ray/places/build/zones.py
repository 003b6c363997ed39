"""Zones: the parts of countries that keep one clock, with the languages spoken there."""

from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

import polars as pl
from babel.core import get_global

from geo_ray.places.tables import COUNTRY, TOWN

# Twitter stopped sending offsets in 2018, so the clocks that matter are those of the year before.
YEAR = 2017
UNOFFICIAL_USE = 0.2


def list_zones(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The zones, and `rows` with a `zone` column. Countries and the world are numbered after the zones."""
    zones = (
        rows.filter(pl.col("level") == TOWN)
        .sort("people", "place", descending=True)
        .group_by("country", "country_row", "timezone")
        .agg(pl.col("people").sum(), hub=pl.col("place").first())
        .sort("country", "timezone")
        .with_row_index("zone")
    )
    known = available_timezones()
    zones = zones.with_columns(
        offsets=pl.Series([_offsets(name) if name in known else [] for name in zones["timezone"]]),
        languages=pl.Series([_languages(country) for country in zones["country"]]),
    )
    rows = rows.join(zones["country", "timezone", "zone"], on=["country", "timezone"], how="left").sort("place")
    is_wide = pl.col("level") >= COUNTRY
    return zones, rows.with_columns(zone=pl.when(is_wide).then(len(zones) + is_wide.cum_sum() - 1).otherwise("zone"))


def _offsets(timezone: str) -> list[int]:
    offsets = (ZoneInfo(timezone).utcoffset(datetime(YEAR, month, 15)) for month in (1, 7))
    return [int(offset.total_seconds()) for offset in offsets if offset is not None]


def _languages(country: str) -> list[dict]:
    """The share of a country's posts in each language, going by its speakers (Unicode CLDR)."""
    spoken = get_global("territory_languages").get(country, {})
    weights = {
        language: entry["population_percent"] * (1 if entry["official_status"] else UNOFFICIAL_USE)
        for language, entry in spoken.items()
    }
    total = sum(weights.values())
    return [{"language": code.split("_")[0], "share": weight / total} for code, weight in weights.items()]
