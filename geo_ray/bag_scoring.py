"""A trained bag encoder's forward pass, for scoring without torch: importing that takes longer than a small run."""

from collections.abc import Mapping

import numpy as np

from geo_ray.arrays import Ragged, kernel
from geo_ray.config import COMMONEST
from geo_ray.features.bag import BAGS


class BagScorer:
    """As `models.bag.BagEncoder`."""

    def __init__(self, embeddings: np.ndarray, rarity: float) -> None:
        logs = np.log(np.arange(len(embeddings), dtype=np.float32) + COMMONEST)
        self._embeddings, self._rarity = embeddings, ((logs / logs[-1]) ** rarity).astype(np.float32)

    def __call__(self, inputs: Mapping[str, Ragged]) -> np.ndarray:
        """[subjects, width]"""
        return _embed(inputs["tokens"].values, inputs["sizes"].values, self._embeddings, self._rarity)


@kernel
def _embed(tokens: np.ndarray, sizes: np.ndarray, embeddings: np.ndarray, rarity: np.ndarray) -> np.ndarray:
    encoded, end = np.zeros((len(sizes) // BAGS, embeddings.shape[1]), np.float32), 0
    for bag, size in enumerate(sizes):
        row, start, end, squares = np.uint64(bag // BAGS), end, end + size, np.float32(0)
        for at in range(start, end):
            squares += rarity[tokens[at]] ** 2
        for at in range(start, end):
            token = np.uint64(tokens[at])
            weight = rarity[token] / np.sqrt(max(squares, np.float32(1e-6)))
            for column in range(embeddings.shape[1]):
                encoded[row, column] += weight * embeddings[token, column]
    return encoded
