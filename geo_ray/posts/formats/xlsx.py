"""A plain table as an Excel workbook: each of its sheets that has our columns."""

from collections.abc import Iterator

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.errors import UsageError
from geo_ray.posts.formats.table import HEADER_WITHIN_ROWS, draft_frame, find_columns, require_columns
from geo_ray.posts.splits import Split
from geo_ray.posts.tally import Tally


def recognises(head: bytes, config: InputConfig) -> bool:
    return head.startswith(b"PK\x03\x04")


def read(split: Split, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    import fastexcel

    try:
        workbook = fastexcel.read_excel(split.file.read_bytes())
        sheets = [
            workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in workbook.sheet_names
        ]
    except fastexcel.FastExcelError as error:
        raise UsageError(f"{split.name} is not an Excel workbook. If it is a zip file, unpack it.") from error
    headed = [(sheet, *_header(sheet, config)) for sheet in sheets if len(sheet)]
    for sheet, at, header in [found for found in headed if find_columns(found[2], config)] or headed[:1]:
        columns = require_columns(header, config, split.name)
        yield draft_frame(sheet[at + 1 :], tally.lines + at + 2, columns, split.name, tally)
        tally.lines += len(sheet)


def _header(sheet: pl.DataFrame, config: InputConfig) -> tuple[int, list[str]]:
    top = ([cell or "" for cell in row] for row in sheet.head(HEADER_WITHIN_ROWS).rows())
    return max(enumerate(top), key=lambda row: len(find_columns(row[1], config)))
