"""A plain table as the first sheet of an Excel workbook."""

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
        sheet = workbook.load_sheet(0, header_row=None, skip_rows=0, dtypes="string").to_polars()
    except fastexcel.FastExcelError as error:
        raise UsageError(f"{split.name} is not an Excel workbook. If it is a zip file, unpack it.") from error
    if top := [[cell or "" for cell in row] for row in sheet.head(HEADER_WITHIN_ROWS).rows()]:
        at = max(range(len(top)), key=lambda row: len(find_columns(top[row], config)))
        columns = require_columns(top[at], config, split.name)
        yield draft_frame(sheet[at + 1 :], at + 2, columns, split.name, tally)
