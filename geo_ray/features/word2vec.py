"""Skip-gram vectors for the words of the text, with the settings of Ebrahimi et al. (2018), section 5.1."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from geo_ray.arrays import Ragged
from geo_ray.features.fusion import UNKNOWN
from geo_ray.shards import Block
from geo_ray.skip_gram import skip_gram

# The vocabulary has been chosen already, by `encoder.min_count`.
SETTINGS = {"negative": 5, "epochs": 5, "window": 5, "sample": 0.001}


@dataclass(frozen=True)
class _Sentences:
    """Each subject's text, fetched a block at a time on every pass."""

    blocks: Sequence[Block]

    def __iter__(self) -> Iterator[list[int]]:
        for block in self.blocks:
            offsets, tokens = Ragged.of_lists(block()["text"])
            for start, end in pairwise(offsets):
                words = tokens[start:end]
                yield words[words != UNKNOWN].tolist()


def word_vectors(inputs: Sequence[Block], tokens: int, width: int, seed: int) -> np.ndarray:
    return skip_gram(_Sentences(inputs), tokens, width, seed=seed, workers=pl.thread_pool_size(), **SETTINGS)
