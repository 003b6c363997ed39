"""CSV and TSV, with commas, semicolons, tabs or bars."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, dropwhile, islice

import polars as pl
import pyarrow.compute as pc

from geo_ray.config import InputConfig
from geo_ray.posts.formats.columns import HEADER_WITHIN_ROWS, find_columns, require_columns
from geo_ray.posts.formats.strict_csv import parse_strictly
from geo_ray.posts.formats.table import draft_cells
from geo_ray.posts.limits import LONGEST_LINE
from geo_ray.posts.lines import Lines, whole_lines
from geo_ray.posts.splits import BATCH_ROWS, Split
from geo_ray.posts.tally import Tally, wrong_encoding

# A tab comes first, so that a file of one column is not cut at its commas.
SEPARATORS = "\t,;|"


def recognises(head: bytes, config: InputConfig) -> bool:
    return not head.lstrip().startswith((b"{", b"[", b"<")) and b"\0\0\0\0" not in head[:1024]


def read(split: Split, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    blocks = _renumbered(whole_lines(split.chunks(config.encoding, tally), tally))
    first = next(blocks, Lines.of([], []))
    top = list(islice(_numbered_text([first.first(HEADER_WITHIN_ROWS)], split.name), HEADER_WITHIN_ROWS))
    if not top:
        return
    options = [(at, separator, _cells(line, separator)) for at, line in top for separator in SEPARATORS]
    widest = max(options[: len(SEPARATORS)], key=lambda option: len(option[2]))
    best = max(options, key=lambda option: (len(find_columns(option[2], config)), -option[0], len(option[2])))
    at, separator, header = best if find_columns(best[2], config) else widest
    columns = require_columns(header, config, tally)

    cells = {ours: pl.col(str(number)).str.strip_chars_start(" ") for ours, number in columns.items()}
    # Files that were joined end to end have the header again.
    is_header = pl.all_horizontal(cells[ours] == header[number] for ours, number in columns.items())
    for table in _tables(first, blocks, at, separator, header, set(columns.values()), tally):
        yield draft_cells(table.filter(~is_header).select("line", **cells), tally)


def _tables(
    first: Lines, blocks: Iterator[Lines], top: int, separator: str, header: list[str], wanted: set[int], tally: Tally
) -> Iterator[pl.DataFrame]:
    """`line` and the wanted columns, below the `top` lines: strictly as far as that goes, and then leniently."""
    left = first
    if not any(b"\r" in text.removesuffix(b"\r\n") for _, text in first.first(top).numbered()):
        left = first.after(top)
        while parsed := len(left) and parse_strictly(left, separator, len(header), wanted):
            yield parsed[0]
            left = left.after(parsed[1], next(blocks, None))
    lines = dropwhile(lambda own: own[0] <= top, _numbered_text(chain([left], blocks), tally.file))
    records = _records(lines, separator, header, tally)
    while batch := list(islice(records, BATCH_ROWS)):
        cells = {str(at): pl.Series([row[at] for _, row in batch], dtype=pl.String) for at in wanted}
        yield pl.DataFrame({"line": [number for number, _ in batch], **cells})


def _renumbered(blocks: Iterable[Lines]) -> Iterator[Lines]:
    """A lone carriage return ends a line too."""
    before = 0
    for block in blocks:
        lone = block.counts_of("\r") - pc.ends_with(block.texts, "\r\n").to_numpy(zero_copy_only=False)
        yield replace(block, numbers=block.numbers + before + lone.cumsum() - lone)
        before += lone.sum()


def _numbered_text(blocks: Iterable[Lines], file: str) -> Iterator[tuple[int, str]]:
    for start, text in (own for block in blocks for own in block.numbered()):
        for number, line in enumerate(text.splitlines(keepends=True), start):
            try:
                yield number, line.decode()
            except UnicodeDecodeError as error:
                raise wrong_encoding(file, number) from error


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
        yield number, row
