"""Flat arrays for compiled kernels, and the conversions to and from Arrow."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar, cast

import numba
import numpy as np
import polars as pl
import pyarrow as pa

Function = TypeVar("Function", bound=Callable)
STRETCH = 256
_LARGE_TYPES = pl.CompatLevel.oldest()


def kernel(function: Function) -> Function:
    """Compile a loop on first use and keep the result on disk. It runs without the GIL."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})(function))


class Ragged(NamedTuple):
    """Rows of different lengths: row i is values[offsets[i]:offsets[i + 1]]."""

    offsets: np.ndarray
    values: np.ndarray

    @classmethod
    def of_matrix(cls, matrix: np.ndarray) -> "Ragged":
        return cls(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel())

    @classmethod
    def of_lists(cls, column: pl.Series) -> "Ragged":
        """A null is an empty row."""
        lists = column.rechunk().to_arrow(compat_level=_LARGE_TYPES)
        offsets = list_offsets(column) if lists.null_count else _offsets_in(lists) - _offsets_in(lists)[0]
        return cls(offsets, pl.Series(lists.flatten()).to_numpy(writable=True))


def list_offsets(column: pl.Series) -> np.ndarray:
    return np.concatenate([[0], column.list.len().fill_null(0).to_numpy().cumsum(dtype=np.int64)])


def to_frame(columns: Mapping[str, Ragged | np.ndarray]) -> pl.DataFrame:
    return pl.DataFrame(pl.Series(name, _as_lists(c) if isinstance(c, Ragged) else c) for name, c in columns.items())


def to_arrow(values: np.ndarray) -> pa.Array:
    """By way of polars, since Arrow's own conversion imports pandas."""
    return pl.Series(values).to_arrow()


def _as_lists(rows: Ragged) -> pa.LargeListArray:
    return pa.LargeListArray.from_arrays(to_arrow(rows.offsets.astype(np.int64)), to_arrow(rows.values))


def from_frame(frame: pl.DataFrame) -> dict[str, Ragged | np.ndarray]:
    return {c.name: Ragged.of_lists(c) if c.dtype == pl.List else c.to_numpy(writable=True) for c in frame}


def offsets_of(sorted_rows: np.ndarray, rows: int) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(np.bincount(sorted_rows, minlength=rows))])


def rows_of(offsets: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def utf8_bytes(column: pl.Series) -> Ragged:
    """The bytes of each string. A null is empty."""
    strings = column if column.dtype == pl.String else column.cast(pl.String)
    # Arrow may keep the bytes that a null has replaced.
    strings = strings.fill_null("") if strings.has_nulls() else strings
    return bytes_of(strings.rechunk().to_arrow(compat_level=_LARGE_TYPES))


def bytes_of(strings: pa.LargeStringArray | pa.LargeBinaryArray) -> Ragged:
    bounds, data = _offsets_in(strings), strings.buffers()[2]
    # Always read-only, so that each kernel is compiled for one type.
    return Ragged(bounds.copy(), np.frombuffer(memoryview(data or b"").toreadonly(), np.uint8, bounds[-1]))


def _offsets_in(array: pa.Array) -> np.ndarray:
    return np.frombuffer(array.buffers()[1], np.int64)[array.offset : array.offset + len(array) + 1]


@kernel
def positions_of(data: np.ndarray, byte: int) -> np.ndarray:
    """For a rare byte. Counting a stretch at a time is many times quicker than looking at each."""
    found, wanted = [0][:0], np.uint8(byte)
    for start in range(0, len(data), STRETCH):
        stretch, is_there = data[start : start + STRETCH], False
        for at in range(len(stretch)):
            is_there |= stretch[at] == wanted
        for at in range(len(stretch) if is_there else 0):
            if stretch[at] == wanted:
                found.append(start + at)
    return np.array(found, np.int64)


def spread_out(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of numbers: which run each number is in, and the number."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, starts[run] + np.arange(len(run)) - (np.cumsum(counts) - counts)[run]
