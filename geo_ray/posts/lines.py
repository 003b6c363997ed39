"""Many lines, or JSON records, in one Arrow buffer, so that a parser can take them without a loop in Python."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from geo_ray.arrays import Ragged, bytes_of, positions_of, to_arrow
from geo_ray.posts.limits import LONGEST_LINE, TOO_LONG
from geo_ray.posts.tally import Tally


@dataclass(frozen=True)
class Lines:
    numbers: np.ndarray  # the line that each starts on
    rows: np.ndarray  # the same, unless several may share a line: then a count of them
    texts: pa.LargeBinaryArray

    @classmethod
    def of(cls, texts: Sequence[bytes], numbers: Sequence[int]) -> Self:
        return cls(np.array(numbers, np.int64), np.array(numbers, np.int64), pa.array(texts, pa.large_binary()))

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, is_wanted: np.ndarray) -> "Lines":
        if is_wanted.all():
            return self
        return Lines(self.numbers[is_wanted], self.rows[is_wanted], self.texts.filter(to_arrow(is_wanted)))

    def first(self, count: int) -> "Lines":
        return Lines(self.numbers[:count], self.rows[:count], self.texts[:count])

    def after(self, count: int, more: "Lines | None" = None) -> "Lines":
        """A copy of those after the first few, followed by `more`."""
        parts = [Lines(self.numbers[count:], self.rows[count:], self.texts[count:]), *([more] if more else [])]
        numbers, rows, texts = zip(*((own.numbers, own.rows, own.texts) for own in parts), strict=True)
        return Lines(np.concatenate(numbers), np.concatenate(rows), pa.concat_arrays(texts))

    def numbered(self) -> Iterator[tuple[int, bytes]]:
        return zip(self.numbers.tolist(), self.texts.to_pylist(), strict=True)

    def counts_of(self, character: str) -> np.ndarray:
        offsets, data = self.as_bytes()
        return np.diff(np.searchsorted(np.flatnonzero(data == ord(character)), offsets))

    def as_bytes(self) -> Ragged:
        return bytes_of(self.texts)


def cut_at(data: bytes | np.ndarray, bounds: np.ndarray) -> pa.LargeBinaryArray:
    """Without a copy."""
    return pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(data)])


def line_ends(data: bytes) -> np.ndarray:
    return positions_of(np.frombuffer(data, np.uint8), ord("\n")) + 1


def whole_lines(chunks: Iterable[bytes], tally: Tally) -> Iterator[Lines]:
    """A line that is too long is never held whole: it is set aside, and comes as a blank."""
    rest, is_skipping = b"", False
    for chunk in chunks:
        data = b"".join([rest, chunk] if rest else [chunk])
        first = data.find(b"\n")
        # Old Macs end lines with a lone carriage return, which the readers of text know to split at.
        if first < 0 and len(data) > LONGEST_LINE and (last := data.rfind(b"\r") + 1):
            yield _counted(data, np.array([last]), tally)
            rest = data[last:]
            continue
        if is_skipping or (first if first >= 0 else len(data)) > LONGEST_LINE:
            if not is_skipping:
                tally.reject(tally.lines + 1, TOO_LONG)
            is_skipping = first < 0
            data = b"" if is_skipping else data[first:]
        ends = line_ends(data)
        rest = data[ends[-1] :] if len(ends) else data
        if len(ends):
            yield _counted(data, ends, tally)
    if (rest or is_skipping) and not tally.damage:
        yield _counted(rest, np.array([len(rest)]), tally)


def _counted(data: bytes, ends: np.ndarray, tally: Tally) -> Lines:
    numbers = np.arange(len(ends)) + tally.lines + 1
    tally.lines += len(ends)
    return Lines(numbers, numbers, cut_at(data, np.concatenate([[0], ends])))
