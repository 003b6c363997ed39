"""The page of what `locate` wrote."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import polars as pl

from geo_ray.pages.counts import FEWEST_USERS, LEVELS, STEP, by_step, condensed, place_tree, totals
from geo_ray.pages.page import render
from geo_ray.places.tables import TOWN
from geo_ray.posts.schema import AUTHOR
from geo_ray.text.hashing import hash_exactly

if TYPE_CHECKING:
    from geo_ray.places.regions.areas import Areas

_AREA = ["lat", "lon", "region"]
_KEYS = [*LEVELS[TOWN], *_AREA]
# A row's area is a guess even with little evidence, so the page opens on the likelier ones.
FIRST_STEP_FOR_AREAS = 5


def counts_in(rows: pl.DataFrame, has_areas: bool) -> pl.DataFrame:
    """All that the page needs of one part."""
    users = hash_exactly(rows.select(AUTHOR if "post_id" in rows else "user_id").to_series())
    area = pl.when(pl.col("resolution") != "none", pl.lit(has_areas)).then(pl.col(_AREA))
    counted = {"n": pl.lit(1, pl.Int64), "geotagged": pl.col("source") == "geotag"}
    return condensed(rows.select(*LEVELS[TOWN], area, STEP, user=users, **counted), _KEYS)


def merged(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return condensed(pl.concat(parts), _KEYS)


def located_page(counts: pl.DataFrame, by: str, areas: "Areas | None") -> bytes:
    """`areas` give their outlines."""
    geotagged, counts = counts["geotagged"].sum(), counts.drop("geotagged")
    noun, listed = "users" if by == "user" else "posts", area_list(counts, areas)
    title = {"user": "Where the users live", "post": "Where the posts were written"}.get(by, "Where the authors live")
    everyone = totals(counts)
    about = (
        f"Of these {everyone['n'][0]:,} {noun}, {geotagged:,} are placed by a geotag, and any others by a model. "
        f"A place with fewer than {FEWEST_USERS} users counts for the region or country around it."
    )
    data = {"noun": noun, "totals": everyone, "places": place_tree(counts), "areas": listed, "tables": []}
    return render(title, about, data | {"firstStep": FIRST_STEP_FOR_AREAS if listed else 0})


def area_list(counts: pl.DataFrame, areas: "Areas | None") -> list[dict[str, Any]]:
    shapes = dict(zip(areas.names, areas.shapes, strict=True)) if areas else {}
    listed = by_step(counts, _AREA).rename({"region": "name"}).with_columns(pl.col("lat", "lon").round(2))
    return [own | {"shape": shapes.get(own["name"]), "level": 0, "parent": -1} for own in listed.iter_rows(named=True)]
