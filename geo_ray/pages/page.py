"""One HTML file that holds all it needs, and may fetch nothing."""

import base64
import hashlib
import html
import json
from importlib.metadata import version
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np
import shapely

from geo_ray.pages import basemap
from geo_ray.pages.counts import FEWEST_USERS, STEPS
from geo_ray.places.regions.prefectures import PREFECTURES

GENERATOR = '<meta name="generator" content="geo-ray">'


def render(title: str, about: str, data: dict[str, Any], figures: str = "") -> bytes:
    """Users' text goes in `data`, which the script shows only as text. `figures` is markup."""
    static = files("geo_ray.pages") / "static"
    script = "\n".join((static / f"{name}.js").read_text("utf-8") for name in ("tables", "places", "map", "page"))
    whole = {**data, "steps": STEPS, "fewest": FEWEST_USERS, **_map(data)}
    # By column, which is half the size.
    whole["places"] = {name: [own[name] for own in data["places"]] for name in next(iter(data["places"]), ())}
    page = Template((static / "page.html").read_text("utf-8")).substitute(
        generator=GENERATOR,
        title=html.escape(title),
        about=html.escape(about),
        figures=figures,
        footer=html.escape(f"Made by geo-ray {version('geo-ray')}. {basemap.CREDIT}"),
        style=(static / "page.css").read_text("utf-8"),
        data=json.dumps(whole, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode()


def _map(data: dict[str, Any]) -> dict[str, Any]:
    """It opens on the areas, or else on the places below countries."""
    shown = data["areas"] or [own for own in data["places"] if own["level"]] or data["places"]
    corners = [(*point, own["n"][0]) for own in shown for point in _corners(own)]
    lon, lat, weights = np.array(corners, float).reshape(-1, 3).T
    view = basemap.view_of(lat, lon, weights**0.25 if data["areas"] else weights)
    unit = round(max(view[2] - view[0], view[3] - view[1]) / basemap.POINTS_ACROSS, 6)
    areas = [own | {"shape": own["shape"] and basemap.encoded([own["shape"]], unit)} for own in data["areas"]]
    # The prefectures take in their inshore waters.
    ends_at_coast = bool(areas) and {own["name"] for own in areas} <= set(PREFECTURES)
    return {
        "endsAtCoast": ends_at_coast,
        "view": view,
        "layers": basemap.layers_for(view),
        "areas": areas,
        "unit": unit,
    }


def _corners(place: dict[str, Any]) -> np.ndarray:
    """Of its largest part, or its point."""
    if not place.get("shape"):
        return np.array([[place["lon"], place["lat"]]])
    return shapely.bounds(max(shapely.get_parts(place["shape"]), key=shapely.area)).reshape(2, 2)
