"""Sites: an area's centre as one more place, so that a belief can rest on an area that has no town."""

import numpy as np

from geo_ray.places.distance import to_xyz
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import Places


def with_sites(lat: np.ndarray, lon: np.ndarray) -> Places:
    """The gazetteer's places, followed by a site at each point. A site is like the city that it lies in."""
    earth = gazetteer()
    sites = Places(*(column[earth.city_at(lat, lon)] for column in earth.places))
    own_rows = np.arange(len(lat), dtype=np.int32) + len(earth.places.level)
    sites = sites._replace(lat=lat, lon=lon, xyz=to_xyz(lat, lon).astype(np.float32), city=own_rows)
    return Places(*map(np.concatenate, zip(earth.places, sites, strict=True)))
