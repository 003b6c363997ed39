"""From a scheme's name to its areas."""

from typing import TYPE_CHECKING

from geo_ray.config import RegionsConfig
from geo_ray.errors import UsageError
from geo_ray.places.gazetteer import gazetteer
from geo_ray.storage import Location

if TYPE_CHECKING:
    from geo_ray.places.regions.areas import Areas

# Without training users to divide, k-d cells divide the gazetteer's people.
PEOPLE_IN_CELL = 2_000_000


def scheme_areas(config: RegionsConfig) -> "Areas | None":
    """None for `cities`, which has no shapes."""
    if config.scheme in (None, "cities"):
        return None
    if config.scheme == "kdtree":
        from geo_ray.places.regions.kdtree import kd_cells

        places, towns = gazetteer().places, gazetteer().towns
        return kd_cells(places.lat[towns], places.lon[towns], places.people[towns], PEOPLE_IN_CELL)
    if config.scheme == "prefectures":
        from geo_ray.places.regions.prefectures import prefecture_areas

        return prefecture_areas()
    if not Location.of(config.scheme).exists():
        raise UsageError(
            f"--regions takes cities, kdtree, prefectures or a GeoJSON file. There is no file {config.scheme}."
        )
    from geo_ray.places.regions.geojson import read_geojson

    return read_geojson(str(config.scheme), config.key)
