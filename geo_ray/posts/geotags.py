"""Which geotags are good enough to be labels."""

import math
from typing import Any

from geo_ray.places.distance import EARTH_KM
from geo_ray.posts.tally import Tally

# A larger box is a state or a country, whose centre is nobody's location.
WIDEST_BOX_KM = 150


def is_on_map(lat: Any, lon: Any) -> Any:
    """For numbers or columns. (0, 0) is what a phone sends when it has no fix."""
    return (abs(lat) <= 90) & (abs(lon) <= 180) & ((lat != 0) | (lon != 0))


def best_point(
    gps: tuple[float, float] | None, box: list[tuple[float, float]] | None, tally: Tally
) -> tuple[float | None, float | None]:
    """The GPS point (lat, lon), else the centre of a small box of (lon, lat) corners."""
    if gps and is_on_map(*gps):
        return gps
    tally.bad_points += bool(gps)
    if not box:
        return None, None
    lons, lats = zip(*box, strict=True)
    if max(lons) - min(lons) > 180:
        lons = tuple(lon % 360 for lon in lons)
    lat, lon = (min(lats) + max(lats)) / 2, (min(lons) + max(lons)) / 2
    height, width = max(lats) - min(lats), (max(lons) - min(lons)) * math.cos(math.radians(lat % 360))
    if EARTH_KM * math.radians(math.hypot(height, width)) <= WIDEST_BOX_KM:
        return lat, lon - 360 if lon > 180 else lon
    return None, None
