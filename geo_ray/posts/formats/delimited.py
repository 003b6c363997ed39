"""CSV and TSV, with commas, semicolons, tabs or bars."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.posts.formats.columns import HEADER_WITHIN_ROWS, find_columns, require_columns
from geo_ray.posts.formats.table import draft_rows
from geo_ray.posts.limits import LONGEST_LINE
from geo_ray.posts.splits import BATCH_ROWS, Split
from geo_ray.posts.tally import Tally, wrong_encoding

# A tab comes first, so that a file of one column is not cut at its commas.
SEPARATORS = "\t,;|"


def recognises(head: bytes, config: InputConfig) -> bool:
    return not head.lstrip().startswith((b"{", b"[", b"<")) and b"\0\0\0\0" not in head[:1024]


def read(split: Split, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    lines = _numbered_text(split, config, tally)
    top = list(islice(lines, HEADER_WITHIN_ROWS))
    if not top:
        return
    options = [(at, separator, _cells(line, separator)) for at, line in top for separator in SEPARATORS]
    widest = max(options[: len(SEPARATORS)], key=lambda option: len(option[2]))
    best = max(options, key=lambda option: (len(find_columns(option[2], config)), -option[0], len(option[2])))
    at, separator, header = best if find_columns(best[2], config) else widest
    columns = require_columns(header, config, split.name)

    records = _records(chain(top[at:], lines), separator, header, tally)
    while batch := list(islice(records, BATCH_ROWS)):
        numbers, rows = zip(*batch, strict=True)
        yield draft_rows(rows, numbers, columns, tally)


def _numbered_text(split: Split, config: InputConfig, tally: Tally) -> Iterator[tuple[int, str]]:
    lines = (line for block in split.lines(config.encoding, tally) for line in block.splitlines(keepends=True))
    for number, line in enumerate(lines, 1):
        try:
            yield number, line.decode()
        except UnicodeDecodeError as error:
            raise wrong_encoding(split.name, number) from error


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _records(
    lines: Iterable[tuple[int, str]], separator: str, header: list[str], tally: Tally
) -> Iterator[tuple[int, list[str]]]:
    """Rows with their first line. A stray quote costs its own line: those that it swallowed are read again."""
    lines = iter(lines)
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []
    width = max(at for at, name in enumerate(header) if name.strip()) + 1

    def feed() -> Iterator[str]:
        while numbered := again.popleft() if again else next(lines, None):
            taken.append(numbered)
            yield numbered[1]

    def fits(row: list[str]) -> bool:
        return len(row) >= width and not any(row[len(header) :])

    reader = None
    while True:
        reader = reader or csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=True)
        taken.clear()
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error:
            row = []
        number, first_line = taken[0]
        if not fits(row):
            again.extendleft(reversed(taken[1:]))
            reader, row = None, first_line.rstrip("\r\n").split(separator)
            # Tab-separated text is often written with no quoting at all.
            if not (fits(row) and separator == "\t"):
                if any(cell.strip() for cell in row):
                    tally.reject(number, f"a stray quote, or not the {width} cells that the header has")
                continue
        if row != header:
            yield number, row
