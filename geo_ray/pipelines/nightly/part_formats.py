"""How a part of `locate`'s output is written and read, in each format."""

import codecs
import io
import json
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from geo_ray.storage import Location, parquet_bytes

ROWS_IN_A_SHEET = 1_048_575
# Behind any spaces, and in their wide forms too, which Japanese Excel takes.
_FORMULA = r"^\s*[=+\-@＝＋－＠]"
# What a spreadsheet would round, strip of its zeros, or take for a date, a time or a truth.
_VALUE = r"(?i)^\s*([^\p{L}]*\d[^\p{L}]*|[\d.,]+e\W?\d+|\d+\W?[a-z]{3,9}(\W?\d+)?|[a-z]{3,9}\W\d+|true|false)\s*$"
_SAFE_NUMBER = r"^-?(0|[1-9]\d{0,10})(\.\d{0,9}[1-9])?$"
_PLACED: dict[str, Any] = {
    **dict.fromkeys(["post_id", "user_id", "region", "resolution", "admin1", "country", "source"], pl.String),
    **dict.fromkeys(["lat", "lon", "confidence"], pl.Float64),
    "geonames_id": pl.Int64,
}


def as_geoparquet(rows: pl.DataFrame) -> bytes:
    """With no `crs`, the points are longitude and latitude in WGS 84."""
    import shapely
    from pyarrow.parquet import write_table

    points = shapely.to_wkb(shapely.points(rows["lon", "lat"].to_numpy()))
    geometry = pl.when(pl.col("lat").is_not_null()).then(pl.Series(points.tolist(), dtype=pl.Binary))
    described = {"geometry": {"encoding": "WKB", "geometry_types": ["Point"]}}
    about = {"geo": json.dumps({"version": "1.1.0", "primary_column": "geometry", "columns": described})}
    table = rows.rename({"geometry": "input_geometry"}, strict=False).with_columns(geometry=geometry).to_arrow()
    # Arrow's readers of a folder find it only in the schema.
    write_table(table.replace_schema_metadata(about), stream := io.BytesIO(), compression="zstd")
    return stream.getvalue()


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


def read_part(file: Location) -> pl.DataFrame:
    """The ids and the places."""
    content = file.read_bytes()
    if file.name.endswith(".parquet"):
        rows = pl.scan_parquet(content)
    elif file.name.endswith(".csv"):
        as_written = pl.col(pl.String).str.strip_suffix("\t").str.replace(f"^'({_FORMULA[1:]})", "${1}")
        rows = pl.scan_csv(content, infer_schema=False).with_columns(as_written)
    else:
        rows = pl.scan_ndjson(content, schema=_PLACED) if content else pl.LazyFrame(schema=_PLACED)
    present = rows.collect_schema()
    return rows.select(pl.col(name).cast(kind) for name, kind in _PLACED.items() if name in present).collect()


# For each format: its files' suffix, and their content.
WRITERS: dict[str, tuple[str, Callable[[pl.DataFrame], bytes]]] = {
    "parquet": ("parquet", parquet_bytes),
    "geoparquet": ("parquet", as_geoparquet),
    "csv": ("csv", as_csv),
    "jsonl": ("jsonl", as_json_lines),
}
