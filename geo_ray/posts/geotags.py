"""Which geotags are good enough to be labels."""

import functools
from typing import Any

import polars as pl

from geo_ray.places.distance import EARTH_KM
from geo_ray.posts.schema import DRAFT, GEOTAG, Precision
from geo_ray.posts.tally import Tally

# A larger box is a state or a country, whose centre is nobody's location.
WIDEST_BOX_KM = 150
# Twitter calls London and New York `admin`, as it does Rhode Island, so only the size tells them apart.
WIDEST_ADMIN_KM = 75


def is_on_map(lat: Any, lon: Any) -> Any:
    """For numbers or columns. (0, 0) is what a phone sends when it has no fix."""
    return (abs(lat) <= 90) & (abs(lon) <= 180) & ((lat != 0) | (lon != 0))


def stated_geotag(lon_lat: pl.Expr, name: pl.Expr, place_type: pl.Expr, box: pl.Expr) -> dict[str, pl.Expr]:
    """What `with_best_point` reads. `lon_lat` is a list of two, and `box` lists two corners' lon, lat, lon, lat."""
    return {"gps": lon_lat, "region": name, "place_type": place_type, "box": box}


def box_around(polygon: pl.Expr) -> pl.Expr:
    lons, lats = (polygon.list.first().list.eval(_nth(pl.element(), axis)) for axis in (0, 1))
    return pl.concat_list(lons.list.min(), lats.list.min(), lons.list.max(), lats.list.max())


def with_best_point(draft: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    """`lat` and `lon` are the GPS point, else the centre of a small place, whose name is then the `region`."""
    if draft["gps"].null_count() == draft["box"].null_count() == len(draft):
        return draft.with_columns(pl.lit(None, DRAFT[name]).alias(name) for name in (*GEOTAG, "precision"))
    corners, best = _best_point()
    draft = draft.with_columns(corners)
    tally.bad_points += int(
        (~is_on_map(draft["lat"], draft["lon"]).fill_null(False) & draft["lat"].is_not_null()).sum()
    )
    return draft.with_columns(**best)


@functools.cache
def _best_point() -> tuple[list[pl.Expr], dict[str, pl.Expr]]:
    lon, lat, west, south, east, north = map(pl.col, ("lon", "lat", "west", "south", "east", "north"))
    corners = [
        *(_nth(pl.col("gps"), at).alias(name) for at, name in enumerate(["lon", "lat"])),
        *(_nth(pl.col("box"), at).alias(name) for at, name in enumerate(["west", "south", "east", "north"])),
    ]
    has_gps = is_on_map(lat, lon).fill_null(False)
    # A box that seems to span most of the world lies across longitude 180.
    is_across = (east - west).abs() > 180
    width = pl.when(is_across).then(360 - (east - west).abs()).otherwise(east - west)
    middle_lat, middle_lon = (south + north) / 2, (west + east) / 2
    middle_lon = (
        pl.when(is_across).then(middle_lon - pl.when(middle_lon > 0).then(180).otherwise(-180)).otherwise(middle_lon)
    )
    diagonal = ((north - south) ** 2 + (width * middle_lat.radians().cos()) ** 2).sqrt().radians() * EARTH_KM
    is_country = pl.col("place_type").eq_missing("country")
    is_small = (diagonal <= WIDEST_BOX_KM) & ~is_country
    is_province = pl.col("place_type").eq_missing("admin") & (diagonal > WIDEST_ADMIN_KM)
    precision = pl.when(has_gps).then(Precision.POINT.value).when(~is_small).then(Precision.TOO_WIDE.value)
    precision = precision.when(is_small & is_province).then(Precision.PROVINCE.value)
    return corners, {
        "lat": pl.when(has_gps).then(lat).when(is_small).then(middle_lat),
        "lon": pl.when(has_gps).then(lon).when(is_small).then(middle_lon),
        "region": pl.when(has_gps | is_small).then("region"),
        "precision": precision.when(is_small).then(Precision.PLACE.value),
    }


def without_provinces(draft: pl.DataFrame) -> pl.DataFrame:
    if not draft["precision"].count():
        return draft
    return draft.with_columns(pl.when(pl.col("precision").ne_missing(Precision.PROVINCE.value)).then(pl.col(GEOTAG)))


def _nth(values: pl.Expr, at: int) -> pl.Expr:
    return values.list.get(at, null_on_oob=True)
