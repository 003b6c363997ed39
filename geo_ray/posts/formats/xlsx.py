"""A plain table as an Excel workbook: each of its sheets that has our columns."""

from collections.abc import Iterator

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.errors import UsageError
from geo_ray.posts.formats.columns import HEADER_WITHIN_ROWS, find_columns, require_columns
from geo_ray.posts.formats.table import draft_frame
from geo_ray.posts.splits import DAMAGE, Split, decompressed
from geo_ray.posts.tally import Tally

_PARTS = b"[Content_Types]", b"_rels/", b"xl/", b"docProps/", b"customXml/", b"docMetadata/"


def recognises(head: bytes, config: InputConfig) -> bool:
    """A workbook is a zip, which the name of its first member gives away."""
    return head.startswith(b"PK\x03\x04") and head[30:].startswith(_PARTS)


def read(split: Split, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    import fastexcel

    try:
        with decompressed(split.file) as stream:
            workbook = fastexcel.read_excel(stream.read())
        sheets = [
            workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in workbook.sheet_names
        ]
    except (fastexcel.FastExcelError, EOFError, *DAMAGE) as error:
        raise UsageError(f"{split.name} is not an Excel workbook, or is a damaged one.") from error
    headed = [(sheet, *_header(sheet, config)) for sheet in sheets if len(sheet)]
    for sheet, at, header in [found for found in headed if find_columns(found[2], config)] or headed[:1]:
        columns = require_columns(header, config, tally)
        yield draft_frame(sheet[at + 1 :], tally.lines + at + 2, columns, tally)
        tally.lines += len(sheet)


def _header(sheet: pl.DataFrame, config: InputConfig) -> tuple[int, list[str]]:
    top = ([cell or "" for cell in row] for row in sheet.head(HEADER_WITHIN_ROWS).rows())
    return max(enumerate(top), key=lambda row: len(find_columns(row[1], config)))
