"""A fixed list of cities as a scheme: each one's area is all that is nearer to it than to the others."""

import numpy as np
import shapely

from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.areas import Areas


def nearest_city_areas(names: list[str], lat: np.ndarray, lon: np.ndarray) -> Areas:
    """Nearer in degrees. Of several names for one point, the first is kept."""
    first = np.sort(np.unique(np.stack([lon, lat], axis=1), axis=0, return_index=True)[1])
    lat, lon, world = lat[first], lon[first], shapely.box(-180, -90, 180, 90)
    cells = shapely.voronoi_polygons(shapely.multipoints(shapely.points(lon, lat)), extend_to=world, ordered=True)
    shapes = shapely.intersection(shapely.get_parts(cells), world)
    # A listed point may be somebody's home, which must not be given out.
    places, towns = gazetteer().places, gazetteer().nearest_town(lat, lon)
    return Areas([names[at] for at in first], shapes, places.lat[towns], places.lon[towns], are_named=True)
