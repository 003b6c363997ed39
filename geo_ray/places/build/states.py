"""Pair GeoNames' first-level divisions with ISO 3166-2 subdivisions, which share no key."""

import re
import unicodedata

import polars as pl
from rapidfuzz import fuzz
from scipy.spatial import KDTree

from geo_ray.places.distance import to_xyz

SIMILAR = 85
_KIND_OF_AREA = re.compile(
    r"\b(state|province|region|governorate|prefecture|department|departamento|county|district|oblast|"
    r"municipality|parish|division|canton|republic|of|de|del|the|al)\b"
)


def bare_name(name: str) -> str:
    """`Cebu` for `Province of Cebu`."""
    plain = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    return " ".join(_KIND_OF_AREA.sub("", plain.lower()).split())


def match_subdivisions(towns: pl.DataFrame, subdivisions: pl.DataFrame) -> pl.DataFrame:
    """Add `town`, the nearest to each subdivision's centre, and `division`, the one that it is, if any."""
    tree = KDTree(to_xyz(towns["lat"].to_numpy(), towns["lon"].to_numpy()))
    _, nearest = tree.query(to_xyz(subdivisions["lat"].to_numpy(), subdivisions["lon"].to_numpy()))
    subdivisions = subdivisions.with_columns(town=nearest, centred_in=towns["division"].gather(nearest))
    divisions = towns.select("country", "division", "state").drop_nulls().unique()
    pairs = divisions.join(
        subdivisions.with_columns(rivals=pl.col("is_top").sum().over("centred_in")), on="country"
    ).with_columns(holds_centre=pl.col("division") == pl.col("centred_in"))

    spellings = {code: set(map(bare_name, names)) for code, names in subdivisions["code", "names"].iter_rows()}
    states = {state: bare_name(state) for state in divisions["state"]}
    similarity = [
        max(fuzz.token_sort_ratio(states[state], name) for name in spellings[code])
        for state, code in pairs["state", "code"].iter_rows()
    ]
    alone_there = pl.col("holds_centre") & pl.col("is_top") & (pl.col("rivals") == 1)
    position = 20 * pl.col("holds_centre") / pl.col("rivals").clip(1) + 40 * alone_there
    score = pl.col("similarity") + position + 0.1 * pl.col("is_top")
    ranked = pairs.with_columns(similarity=pl.Series(similarity)).filter(score >= SIMILAR)
    # A name that agrees outranks a position that does.
    ranked = ranked.sort(pl.col("similarity") >= SIMILAR, score, "code", "division", descending=True)

    division_of: dict[str, str] = {}
    taken = set()
    for code, division in ranked["code", "division"].iter_rows():
        if code not in division_of and division not in taken:
            division_of[code] = division
            taken.add(division)
    return subdivisions.with_columns(division=pl.col("code").replace_strict(division_of, default=None))
