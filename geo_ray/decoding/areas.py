"""Sum a belief over areas, and choose the likeliest."""

import numpy as np

from geo_ray.arrays import kernel, rows_of
from geo_ray.decoding.belief import Belief
from geo_ray.places.regions.atlas import Atlas
from geo_ray.places.tables import TOWN, Places


def choose_areas(belief: Belief, atlas: Atlas, places: Places, is_exact: bool, allowed: np.ndarray) -> tuple:
    """The likeliest `allowed` area and its share of the belief.

    A model trained on these areas `is_exact`: a town stands for its area. To any other model, a town
    stands for its surroundings too, which may lie in other areas.
    """
    from scipy.sparse import csr_array

    subjects, row = len(belief.rows) - 1, rows_of(belief.rows)
    is_spread = (places.level[belief.place] == TOWN) & (not is_exact)
    direct = csr_array((belief.share * ~is_spread, belief.place, belief.rows), (subjects, len(places.level)))
    summed = direct @ atlas.shares
    if not is_exact:
        area, share = atlas.surroundings(belief.place[is_spread])
        pair, sample = np.nonzero(area >= 0)
        entries = belief.share[is_spread][pair] * share[sample], (row[is_spread][pair], area[pair, sample])
        summed = summed + csr_array(entries, summed.shape)
    return _largest(summed.indptr.astype(np.int64), summed.indices.astype(np.int64), summed.data, allowed)


@kernel
def _largest(rows: np.ndarray, area: np.ndarray, share: np.ndarray, allowed: np.ndarray) -> tuple:
    best, most = np.full(len(rows) - 1, allowed.argmax()), np.zeros(len(rows) - 1)
    for row in range(len(best)):
        for at in range(rows[row], rows[row + 1]):
            if allowed[area[at]] and (share[at], -area[at]) > (most[row], -best[row]):
                best[row], most[row] = area[at], share[at]
    return best, most
