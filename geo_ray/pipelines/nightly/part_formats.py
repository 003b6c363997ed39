"""How a part of `locate`'s output is written, in each format."""

import codecs
from collections.abc import Callable, Sequence

import polars as pl

from geo_ray.storage import parquet_bytes

ROWS_IN_A_SHEET = 1_048_575
# Behind any spaces, and in their wide forms too, which Japanese Excel takes.
_FORMULA = r"^\s*[=+\-@＝＋－＠]"
# What a spreadsheet would round, strip of its zeros, or take for a date, a time or a truth.
_VALUE = r"(?i)^\s*([^\p{L}]*\d[^\p{L}]*|[\d.,]+e\W?\d+|\d+\W?[a-z]{3,9}(\W?\d+)?|[a-z]{3,9}\W\d+|true|false)\s*$"
_SAFE_NUMBER = r"^-?(0|[1-9]\d{0,10})(\.\d{0,9}[1-9])?$"


def as_csv(rows: pl.DataFrame) -> bytes:
    """For Excel, which needs the byte-order mark to take it for UTF-8."""
    names = pl.select(_as_text(pl.lit(pl.Series(rows.columns)))).to_series()
    rows = rows.with_columns(_as_text(pl.col(pl.String))).rename(dict(zip(rows.columns, names, strict=True)))
    options = {"quote_style": "non_numeric", "datetime_format": "%Y-%m-%d %H:%M:%S", "line_terminator": "\r\n"}
    return codecs.BOM_UTF8 + rows.write_csv(None, float_scientific=False, **options).encode()  # type: ignore[call-overload]


def joined_csv(parts: Sequence[bytes]) -> bytes:
    return b"".join([parts[0], *(own.partition(b"\r\n")[2] for own in parts[1:])])


def as_json_lines(rows: pl.DataFrame) -> bytes:
    return rows.write_ndjson().encode()


def _as_text(cells: pl.Expr) -> pl.Expr:
    """An apostrophe stops a formula. A tab behind an id keeps it text, and `int` and pandas pass over it."""
    return (
        pl.when(cells.str.contains(_SAFE_NUMBER))
        .then(cells)
        .when(cells.str.contains(_FORMULA))
        .then(cells.str.replace("^", "'"))
        .when(cells.str.contains(_VALUE))
        .then(cells + "\t")
        .otherwise(cells)
    )


WRITERS: dict[str, Callable[[pl.DataFrame], bytes]] = {"parquet": parquet_bytes, "csv": as_csv, "jsonl": as_json_lines}
