"""Hashes that are the same on every machine and in every release, and an index to look them up in."""

import numpy as np
import polars as pl

from geo_ray.arrays import kernel, utf8_bytes
from geo_ray.text.tokens import tokenise

SEED = np.uint64(0xCBF29CE484222325)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
WINDOW = 512


@kernel
def extend(state: np.uint64, value: int) -> np.uint64:
    mixed = (state ^ np.uint64(value)) * _MULTIPLIER
    return mixed ^ (mixed >> _HALF)


@kernel
def extend_all(state: np.uint64, values: np.ndarray, start: int, end: int) -> np.uint64:
    for at in range(start, end):
        state = extend(state, values[at])
    return state


@kernel
def hash_spans(starts: np.ndarray, ends: np.ndarray, values: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(starts), np.uint64)
    for span in range(len(starts)):
        hashes[span] = extend_all(SEED, values, starts[span], ends[span])
    return hashes


def hash_exactly(column: pl.Series) -> np.ndarray:
    offsets, data = utf8_bytes(column)
    return hash_spans(offsets[:-1], offsets[1:], data)


def hash_names(column: pl.Series) -> np.ndarray:
    """Blind to case, accents and spaces, so that `#SaoPaulo` is `São Paulo`."""
    tokens = tokenise(column)
    bounds = tokens.starts[tokens.rows]
    return hash_spans(bounds[:-1], bounds[1:], tokens.letters)


@kernel
def build_index(hashes: np.ndarray) -> np.ndarray:
    """An open-addressed table of (hash, its position + 1), at most two thirds full."""
    size = 2
    while 2 * size < 3 * len(hashes) + 1:
        size *= 2
    index = np.zeros((size, 2), np.uint64)
    for position, key in enumerate(hashes):
        slot = _slot(index, key)
        index[slot, 0], index[slot, 1] = key, position + 1
    return index


@kernel
def find(index: np.ndarray, key: np.uint64) -> int:
    """The position of `key` among the indexed hashes, or -1."""
    return int(np.int64(index[_slot(index, key), 1])) - 1


@kernel
def find_all(index: np.ndarray, keys: np.ndarray) -> np.ndarray:
    positions = np.empty(len(keys), np.int64)
    for start in range(0, len(keys), WINDOW):
        end = min(start + WINDOW, len(keys))
        # With no branch to wait on, the processor fetches many slots from memory at once.
        for at in range(start, end):
            positions[at] = index[np.int64(keys[at] >> _HALF) & (len(index) - 1), 1]
        for at in range(start, end):
            positions[at] = find(index, keys[at]) if positions[at] else -1
    return positions


@kernel
def _slot(index: np.ndarray, key: np.uint64) -> np.int64:
    last = len(index) - 1
    slot = np.int64(key >> _HALF) & last
    while index[slot, 1] and index[slot, 0] != key:
        slot = (slot + 1) & last
    return slot
