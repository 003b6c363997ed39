"""The `kdtree` scheme: cells that hold about equally many people (Roller et al., 2012)."""

import numpy as np
import shapely

from geo_ray.places.distance import most_central, to_xyz
from geo_ray.places.regions.areas import Areas

CENTRE_SAMPLE = 200


def kd_cells(lat: np.ndarray, lon: np.ndarray, weights: np.ndarray, cell_weight: float) -> Areas:
    """Halve each cell across its longer side until it weighs no more than `cell_weight`."""
    points, xyz = np.stack([lon, lat], axis=1), to_xyz(lat, lon)
    boxes, centres = [], []
    waiting = [(np.array([[-180.0, -90.0], [180.0, 90.0]]), np.lexsort((lon, lat)))]
    while waiting:
        box, members = waiting.pop()
        extent = np.ptp(points[members], axis=0) * [np.cos(np.radians(lat[members].mean())), 1]
        if weights[members].sum() <= cell_weight or not extent.any():
            heaviest = members[np.argsort(-weights[members], kind="stable")[:CENTRE_SAMPLE]]
            boxes.append(shapely.box(*box.ravel()))
            centres.append(heaviest[most_central(np.array([0, len(heaviest)]), xyz[heaviest])[0]])
            continue
        axis = int(extent.argmax())
        cut = _halfway(points[members, axis], weights[members])
        lower, upper = box.copy(), box.copy()
        lower[1, axis] = upper[0, axis] = cut
        below = points[members, axis] < cut
        waiting += [(upper, members[~below]), (lower, members[below])]
    names = [f"cell-{number}" for number in range(len(boxes))]
    return Areas(names, np.array(boxes), lat[centres], lon[centres], are_named=False)


def _halfway(values: np.ndarray, weights: np.ndarray) -> float:
    """The gap between neighbouring values that splits the weight most evenly."""
    distinct, which = np.unique(values, return_inverse=True)
    below = np.bincount(which, weights).cumsum()
    gap = np.abs(below[:-1] - below[-1] / 2).argmin()
    return float(distinct[gap : gap + 2].mean())
