"""Coordinates that people type, or that their phones wrote, into a profile."""

import re

import numpy as np
import polars as pl

_DECIMAL = r"(?<![\d.])([-+]?\d{1,3}\.\d+)°?"
_SEXAGESIMAL = r"(?<![\d.])(\d{1,3})\s*[°º]\s*(\d{1,2})\s*['′’](?:\s*([\d]{1,2}(?:\.\d+)?)\s*(?:''|[\"″”]))?"
_ANGLE = re.compile(rf"{_SEXAGESIMAL}|{_DECIMAL}")
_HEMISPHERE = re.compile(r"(?<![A-Za-z])[NSEW](?![A-Za-z])")
_BETWEEN = re.compile(r"[\sNSEW]*[,;/\s][\sNSEW]*")


def typed_points(strings: pl.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that hold a point, and their latitudes and longitudes."""
    rows = strings.str.contains(r"[0-9][.°º].*[0-9][.°º]").arg_true()
    read = ((row, _read_point(text)) for row, text in zip(rows, strings.gather(rows), strict=True))
    points = np.array([(row, *point) for row, point in read if point], np.float64).reshape(-1, 3)
    return points[:, 0].astype(np.int64), points[:, 1], points[:, 2]


def _read_point(text: str) -> tuple[float, float] | None:
    text = text.replace("−", "-")
    angles = list(_ANGLE.finditer(text))
    if len(angles) != 2 or not _BETWEEN.fullmatch(text[angles[0].end() : angles[1].start()]):
        return None
    lat, lon = (_degrees(*angle.groups()) for angle in angles)
    hemispheres = _HEMISPHERE.findall(text)
    if hemispheres[:1] in (["E"], ["W"]) and len(hemispheres) == 2:
        lat, lon = lon, lat
    lat, lon = -abs(lat) if "S" in hemispheres else lat, -abs(lon) if "W" in hemispheres else lon
    return (lat, lon) if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon) else None


def _degrees(whole: str | None, minutes: str | None, seconds: str | None, decimal: str | None) -> float:
    return float(decimal or 0) + float(whole or 0) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
