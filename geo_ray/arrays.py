"""Flat arrays for compiled kernels, and the conversions to and from Arrow."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar, cast

import numba
import numpy as np
import polars as pl
import pyarrow as pa

Function = TypeVar("Function", bound=Callable)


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
        lists = column.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
        return cls(list_offsets(column), np.array(lists.flatten()))


def list_offsets(column: pl.Series) -> np.ndarray:
    return np.concatenate([[0], column.list.len().fill_null(0).to_numpy().cumsum(dtype=np.int64)])


def to_frame(columns: Mapping[str, Ragged | np.ndarray]) -> pl.DataFrame:
    return pl.DataFrame(
        pl.Series(name, pa.LargeListArray.from_arrays(*c) if isinstance(c, Ragged) else c)
        for name, c in columns.items()
    )


def from_frame(frame: pl.DataFrame) -> dict[str, Ragged | np.ndarray]:
    return {c.name: Ragged.of_lists(c) if c.dtype == pl.List else c.to_numpy(writable=True) for c in frame}


def offsets_of(sorted_rows: np.ndarray, rows: int) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(np.bincount(sorted_rows, minlength=rows))])


def rows_of(offsets: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def utf8_bytes(column: pl.Series) -> Ragged:
    """The bytes of each string. A null is empty."""
    return bytes_of(column.cast(pl.String).fill_null("").rechunk().to_arrow(compat_level=pl.CompatLevel.oldest()))


def bytes_of(strings: pa.LargeStringArray | pa.LargeBinaryArray) -> Ragged:
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    # Always read-only, so that each kernel is compiled for one type.
    return Ragged(bounds.copy(), np.frombuffer(memoryview(data or b"").toreadonly(), np.uint8, bounds[-1]))


def in_tiles(function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, tile: int) -> np.ndarray:
    """Apply a row-wise function a few rows at a time, to stay in the processor's cache.

    BLAS rounds a row differently by where it falls in a batch. Working in doubles and keeping singles hides that.
    """
    starts = range(0, max(len(rows), 1), tile)
    return np.concatenate([function(rows[at : at + tile].astype(np.float64)).astype(np.float32) for at in starts])


def spread_out(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of numbers: which run each number is in, and the number."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, starts[run] + np.arange(len(run)) - (np.cumsum(counts) - counts)[run]
