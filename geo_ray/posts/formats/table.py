"""Plain tables: find our columns under the user's headers, and draft posts from the cells."""

import re
from collections.abc import Sequence

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.errors import UsageError
from geo_ray.posts.geotags import is_on_map
from geo_ray.posts.schema import DRAFT, KEPT, STATED, TABLE_COLUMNS
from geo_ray.posts.tally import Tally

# A title and notes may stand above the header.
HEADER_WITHIN_ROWS = 30
_CONTENT = "user_id", "user_handle", "text", "user_location"
_NO_VALUE = r"(?i)^(|null|none|nan|na|n/a|#n/a|\\n|-)$"


def plain_header(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def find_columns(header: Sequence[str], config: InputConfig) -> dict[str, int]:
    """Where each of our columns, and each to keep, is in the header. Empty if this is not a header."""
    if unknown := set(config.columns) - set(TABLE_COLUMNS):
        raise UsageError(f"--column cannot set `{min(unknown)}`. It sets {', '.join(TABLE_COLUMNS)}.")
    position = {plain_header(name): at for at, name in reversed(list(enumerate(header)))}
    names = [
        *((ours, theirs) for theirs, ours in config.synonyms.items() if ours not in config.columns),
        *((ours, config.columns.get(ours, ours)) for ours in TABLE_COLUMNS),
        *((KEPT + name, name) for name in config.keep),
    ]
    found = {ours: position[plain_header(theirs)] for ours, theirs in names if plain_header(theirs) in position}
    return found if found.keys() & config.needs else {}


def require_columns(header: Sequence[str], config: InputConfig, file: str) -> dict[str, int]:
    found = find_columns(header, config)
    has = f"It has: {', '.join(name[:30] for name in header[:30])}."
    for theirs in config.columns.values():
        if plain_header(theirs) not in map(plain_header, header):
            raise UsageError(f"{file} has no column `{theirs}`. {has}")
    if not found:
        raise UsageError(f"{file} {config.lack.format(has=has)}")
    for ours, at in found.items():
        if sum(plain_header(name) == plain_header(header[at]) for name in header) > 1:
            raise UsageError(f"{file} has two columns that could be `{ours.removeprefix(KEPT)}`. Rename one.")
    return found


def draft_rows(
    rows: Sequence[Sequence], lines: Sequence[int], columns: dict[str, int], file: str, tally: Tally
) -> pl.DataFrame:
    cells = {ours: pl.Series([row[at] for row in rows], dtype=pl.String) for ours, at in columns.items()}
    return draft_cells(pl.DataFrame({"line": lines, **cells}), file, tally)


def draft_frame(frame: pl.DataFrame, first_line: int, columns: dict[str, int], file: str, tally: Tally) -> pl.DataFrame:
    try:
        cells = frame.select(**{ours: pl.nth(at).cast(pl.String) for ours, at in columns.items()})
    except pl.exceptions.PolarsError as error:
        raise UsageError(f"{file} has a column that holds neither text, numbers nor dates.") from error
    return draft_cells(cells.with_columns(line=pl.int_range(pl.len()) + first_line), file, tally)


def draft_cells(cells: pl.DataFrame, file: str, tally: Tally) -> pl.DataFrame:
    """`cells` has `line`, and a column of strings for each that `find_columns` found."""
    has_users = "user_id" in cells or "user_handle" in cells
    cells = cells.filter(pl.any_horizontal(pl.col(pl.String).str.strip_chars() != ""))
    absent = (name for name in (*TABLE_COLUMNS, *STATED) if name not in cells)
    cells = cells.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    coded = pl.col("id", "user_id", "created_at", "lang", "user_utc_offset", "lat", "lon", "region").str.strip_chars()
    cells = cells.with_columns(pl.when(~coded.str.contains(_NO_VALUE)).then(coded))

    points = cells.select(_signed(name).str.replace(",", ".").cast(pl.Float64, strict=False) for name in ("lat", "lon"))
    _refuse_swapped(points, file)
    has_point = points["lat"].is_not_null() & points["lon"].is_not_null()
    tally.bad_points += int(((cells["lat"].is_not_null() | cells["lon"].is_not_null()) & ~has_point).sum())
    offset = _signed("user_utc_offset").str.replace(r"[,.](\d{3})$", "${1}")
    cells = cells.with_columns(*points, offset, is_retweet=False, is_deleted=False)
    if has_users:
        # Totals and units stand in rows of their own.
        is_post = cells.select(pl.any_horizontal(pl.col(_CONTENT).str.strip_chars() != "")).to_series().fill_null(False)
        for line in cells["line"].filter(~is_post):
            tally.reject(line, "no user, text or profile location")
        cells = cells.filter(is_post)
    return cells.select(*DRAFT, pl.selectors.starts_with(KEPT))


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
