"""Distances on a spherical earth."""

import numpy as np

from geo_ray.arrays import kernel

EARTH_KM = 6371.0088
NEAR_KM = 161.0
# People who name a town are mostly in it or its suburbs, and a few are an hour or two away.
TOWN_KM, COMMUTE_KM, COMMUTERS = 12.0, 60.0, 0.01
CELLS_IN_DEGREE = 4
CELLS = 181 * 361 * CELLS_IN_DEGREE**2


def to_xyz(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """[points, 3] in km from the earth's centre, where straight lines rank as great circles do."""
    lat, lon = np.radians(lat), np.radians(lon)
    return EARTH_KM * np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def cell_at(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """On a grid of about 30 km."""
    north, east = ((own * CELLS_IN_DEGREE).astype(np.int64) for own in (lat + 90, lon + 180))
    return north * 361 * CELLS_IN_DEGREE + east


def arc_km(chord: np.ndarray) -> np.ndarray:
    return 2 * EARTH_KM * np.arcsin(np.minimum(chord / (2 * EARTH_KM), 1))


def distance_km(lat: np.ndarray, lon: np.ndarray, to_lat: np.ndarray, to_lon: np.ndarray) -> np.ndarray:
    return arc_km(np.linalg.norm(to_xyz(lat, lon) - to_xyz(to_lat, to_lon), axis=-1))


@kernel
def chord_km(xyz: np.ndarray, one: int, other: int) -> float:
    """The straight line between two rows of `xyz`: within 0.1% of the arc up to 1,000 km."""
    x, y, z = xyz[one, 0] - xyz[other, 0], xyz[one, 1] - xyz[other, 1], xyz[one, 2] - xyz[other, 2]
    return np.sqrt(x * x + y * y + z * z)


def spread(km: np.ndarray) -> np.ndarray:
    """How dense a town's people are at a distance from it, relative to its centre."""
    return np.exp(-km / TOWN_KM) + COMMUTERS * np.exp(-km / COMMUTE_KM)


@kernel
def falloff(km: float, half_km: float) -> float:
    """A soft `km < half_km`: 1 at no distance, and one half at `half_km`."""
    return float(falloff_of_square(np.float32(km * km), half_km))


@kernel
def falloff_of_square(square_km: np.float32, half_km: float) -> np.float32:
    ratio = square_km * np.float32(1 / (half_km * half_km))
    return np.float32(1) / (np.float32(1) + ratio * ratio)


@kernel
def nearest_by_latitude(points: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    """The row of `xyz`, which runs from south to north, that is nearest to each point. It needs no tree to be built."""
    nearest, heights = np.zeros(len(points), np.int64), xyz[:, 2]
    for number in range(len(points)):
        x, y, z = points[number, 0], points[number, 1], points[number, 2]
        least, level = np.inf, np.searchsorted(heights, np.float32(z))
        north, south = level, level - 1
        while True:
            above = heights[north] - z if north < len(xyz) else np.inf
            below = z - heights[south] if south >= 0 else np.inf
            if not min(above, below) ** 2 < least:
                break
            row, north, south = (north, north + 1, south) if above < below else (south, north, south - 1)
            square = (xyz[row, 0] - x) ** 2 + (xyz[row, 1] - y) ** 2 + (xyz[row, 2] - z) ** 2
            if square < least:
                least, nearest[number] = square, row
    return nearest


@kernel
def most_central(offsets: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    """For each group of points, the row with the least total distance to the others; the first, if tied."""
    chosen = np.empty(len(offsets) - 1, np.int64)
    for group in range(len(chosen)):
        least = np.inf
        for one in range(offsets[group], offsets[group + 1]):
            total = 0.0
            for other in range(offsets[group], offsets[group + 1]):
                total += chord_km(xyz, one, other)
            if total < least - 1e-6:
                least, chosen[group] = total, one
    return chosen
