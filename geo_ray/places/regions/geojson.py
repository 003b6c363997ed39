"""Read a user's own areas from a GeoJSON file."""

import json
from collections import Counter
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape

from geo_ray.errors import UsageError
from geo_ray.places.regions.areas import Areas, centres_of
from geo_ray.storage import Location


def read_geojson(path: str, key: str) -> Areas:
    try:
        document = json.loads(Location.of(path).read_bytes())
        features = document["features"] if document["type"] == "FeatureCollection" else [document]
        properties = [{"id": feature.get("id"), **(feature.get("properties") or {})} for feature in features]
    except UsageError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} is not a GeoJSON collection of features ({error}).") from error
    if not features:
        raise UsageError(f"{path} holds no features.")
    names = _names(path, properties, key)
    shapes = np.array([_polygon(path, name, feature) for name, feature in zip(names, features, strict=True)])
    if (np.abs(shapely.total_bounds(shapes)) > [180.01, 90.01, 180.01, 90.01]).any():
        raise UsageError(f"{path} is not in degrees of longitude and latitude. Save it in WGS 84 (EPSG:4326).")
    return Areas(names, shapes, *centres_of(shapes), are_named=True)


def _names(path: str, properties: list[dict], key: str) -> list[str]:
    keys = list(dict.fromkeys(name for feature in properties for name in feature))
    if key not in keys:
        key = next((name for name in keys if name.lower() == key.lower()), key)

    def fault(name: str) -> str | None:
        values = [feature.get(name) for feature in properties]
        if None in values:
            return f"feature {values.index(None) + 1} has no `{name}`"
        value, times = Counter(map(str, values)).most_common(1)[0]
        return f"{times} features have the `{name}` {value}" if times > 1 else None

    if problem := fault(key):
        usable = ", ".join(name for name in keys if not fault(name)) or "none does in this file"
        raise UsageError(f"{path}: {problem}. Give --region-key a property that tells them apart: {usable}.")
    return [str(feature[key]) for feature in properties]


def _polygon(path: str, name: str, feature: Any) -> shapely.Geometry:
    try:
        polygon = shapely.make_valid(shape(feature["geometry"]), method="structure", keep_collapsed=False)
    except (ValueError, KeyError, TypeError, AttributeError, shapely.errors.ShapelyError) as error:
        raise UsageError(f"{path}: the geometry of {name} cannot be read ({error}).") from error
    if not polygon.area:
        raise UsageError(f"{path}: {name} is not a polygon. Regions need an outline.")
    return polygon
