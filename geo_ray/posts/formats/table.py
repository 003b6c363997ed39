"""Draft posts from the cells of a plain table."""

import polars as pl

from geo_ray.errors import UsageError
from geo_ray.posts.formats import twarc_csv
from geo_ray.posts.geotags import is_on_map
from geo_ray.posts.schema import TABLE_COLUMNS, Kind, completed
from geo_ray.posts.tally import Tally

_CONTENT = "user_id", "user_handle", "text", "user_location"
_NO_VALUE = r"(?i)^(|null|none|nan|na|n/a|#n/a|\\n|-)$"


def draft_frame(frame: pl.DataFrame, first_line: int, columns: dict[str, int], tally: Tally) -> pl.DataFrame:
    try:
        cells = frame.select(**{ours: pl.nth(at).cast(pl.String) for ours, at in columns.items()})
    except pl.exceptions.PolarsError as error:
        raise UsageError(f"{tally.file} has a column that holds neither text, numbers nor dates.") from error
    return draft_cells(cells.with_columns(line=pl.int_range(pl.len()) + first_line), tally)


def draft_cells(cells: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    """`cells` has `line`, and a column of strings for each that `find_columns` found."""
    has_users = "user_id" in cells or "user_handle" in cells
    lists_users = has_users and not any(name in cells for name in ("text", "id", "created_at"))
    is_twarcs = any(name.startswith(twarc_csv.PREFIX) for name in cells.columns)
    cells = cells.filter(pl.any_horizontal(pl.col(pl.String).str.strip_chars() != ""))
    absent = (name for name in TABLE_COLUMNS if name not in cells)
    cells = cells.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    coded = pl.col("id", "user_id", "created_at", "lang", "user_utc_offset", "lat", "lon", "region").str.strip_chars()
    cells = cells.with_columns(pl.when(~coded.str.contains(_NO_VALUE)).then(coded))

    points = cells.select(_signed(name).str.replace(",", ".").cast(pl.Float64, strict=False) for name in ("lat", "lon"))
    _refuse_swapped(points, tally.file)
    has_point = points["lat"].is_not_null() & points["lon"].is_not_null()
    tally.bad_points += int(((cells["lat"].is_not_null() | cells["lon"].is_not_null()) & ~has_point).sum())
    offset = _signed("user_utc_offset").str.replace(r"[,.](\d{3})$", "${1}")
    cells = cells.with_columns(*points, offset, kind=Kind.PROFILE if lists_users else Kind.POST)
    if has_users:
        # Totals and units stand in rows of their own.
        is_post = cells.select(pl.any_horizontal(pl.col(_CONTENT).str.strip_chars() != "")).to_series().fill_null(False)
        for line in cells["line"].filter(~is_post):
            tally.reject(line, "no user, text or profile location")
        cells = cells.filter(is_post)
    if is_twarcs:
        tally.formats["twarc-csv"] += len(cells)
    return completed(twarc_csv.with_nested_fields(cells, tally) if is_twarcs else cells)


def _signed(column: str) -> pl.Expr:
    """A number with its sign in front, from `−1.5`, `1.5-`, `(1.5)` or `1.5° W`."""
    plain = pl.col(column).str.normalize("NFKC").str.replace_all(r"[\s°+]|[NE]$", "").str.replace("−", "-")
    return plain.str.replace(r"^\((.+)\)$|^([^-]+)[-SW]$", "-${1}${2}")


def _refuse_swapped(points: pl.DataFrame, file: str) -> None:
    lat, lon = points.drop_nulls()
    if (is_on_map(lon, lat) & ~is_on_map(lat, lon)).sum() > len(lat) / 2:
        raise UsageError(
            f"{file}: most values of `lat` are past 90, so `lat` and `lon` may be swapped. "
            "If they are, add --column lat=lon --column lon=lat."
        )
