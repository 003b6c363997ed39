"""Turn any format's drafts into posts, with one set of rules for ids, text, dates and points."""

import functools
import operator

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.errors import UsageError
from geo_ray.posts.amendments import count_rows
from geo_ray.posts.copies import without_copies
from geo_ray.posts.dates import in_utc, parse_dates
from geo_ray.posts.geotags import is_on_map, without_provinces
from geo_ray.posts.limits import LONGEST_TEXT, TOO_MUCH_TEXT
from geo_ray.posts.schema import IS_POST, IS_PROFILE, KEPT, POSTS, VISIBLE, Kind, Precision
from geo_ray.posts.tally import Tally
from geo_ray.text.hashing import hash_exactly

_ESCAPES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "\0": ""}
_WRITTEN = "text", "user_location", "user_description", "user_name", "user_timezone", "user_handle"
_NO_LANGUAGE = r"^(und|zxx|art|q..|)$"
_NO_DATE = "`created_at` is not a date, or needs --set input.date_format"
_ZEROED = r"^\d{15}0{3,}$"


def clean(draft: pl.DataFrame, config: InputConfig, tally: Tally) -> pl.DataFrame:
    refuse_rounded_ids(draft, tally.file)
    draft = draft if config.takes_provinces else without_provinces(draft)
    kept = {KEPT + name: _kept(draft, name, tally.file).cast(pl.String) for name in config.keep}
    dates = parse_dates(draft["created_at"], draft["line"], tally.file, config.date_format)
    faults = {
        _NO_DATE: dates.is_null() & draft["created_at"].is_not_null(),
        TOO_MUCH_TEXT: draft.select(pl.any_horizontal(pl.col(_WRITTEN).str.len_chars() > LONGEST_TEXT)).to_series(),
    }
    draft = draft.with_columns(created_at=dates)
    for cause, has_it in faults.items():
        for line in draft["line"].filter(has_it):
            tally.reject(line, cause)

    tally.bad_points += int((~is_on_map(draft["lat"], draft["lon"])).sum()) if draft["lat"].count() else 0
    is_faulty = functools.reduce(operator.or_, faults.values()).fill_null(False)
    unnamed = pl.lit(f"{tally.file}:") + pl.coalesce("row", "line").cast(pl.String)
    sound = (draft.filter(~is_faulty) if is_faulty.any() else draft).lazy().with_columns(_cleaned(), **kept)
    rows = sound.with_columns(post_id=pl.col("id").fill_null(unnamed)).select(*POSTS, *kept).collect()
    rows = _within_dates(_identify_by_handle(rows), config, tally)
    count_rows(rows, tally)
    _count_doubtful_ids(rows.filter(IS_POST), tally)
    tally.unnamed += draft["id"].null_count()
    tally.filled.update({name: rows[name].count() for name in VISIBLE})
    months = rows["created_at"].drop_nulls().dt.truncate("1mo").value_counts()
    tally.months.update({f"{month:%Y-%m}": count for month, count in months.iter_rows()})
    tally.count_kept({name: rows[KEPT + name].count() for name in config.keep})
    return rows


@functools.cache
def _cleaned() -> list[pl.Expr]:
    written = pl.col(_WRITTEN).str.replace_many(_ESCAPES).str.strip_chars()
    lang = pl.col("lang", "user_lang").str.normalize("NFKC").str.strip_chars(" .").str.to_lowercase()
    app = pl.col("source").str.replace(r"^<a [^>]*>", "").str.strip_suffix("</a>")
    # In seconds, unless it is so small that it must be hours.
    offset = pl.col("user_utc_offset").str.replace(",", ".").cast(pl.Float64, strict=False)
    on_map = is_on_map(pl.col("lat"), pl.col("lon"))
    by_content = pl.when(on_map).then(Precision.POINT.value).when(pl.col("region").is_not_null())
    return [
        pl.when(written != "").then(written),
        pl.when(on_map).then(pl.col("lat", "lon")),
        whole_ids(pl.col("id", "user_id")),
        pl.when(~lang.str.contains(_NO_LANGUAGE)).then(lang),
        pl.coalesce("precision", by_content.then(Precision.NAME.value)).cast(pl.Int8),
        app.str.strip_chars().replace("", None),
        (offset * pl.when(offset.abs() <= 14).then(3600).otherwise(1)).cast(pl.Int32, strict=False),
        pl.col("is_retweet") | pl.col("text").str.starts_with("RT @").fill_null(False),
    ]


def whole_ids(ids: pl.Expr) -> pl.Expr:
    """`7.0`, from a column of floats, is `7`."""
    return ids.str.replace(r"^(\d+)\.0$", "${1}")


def refuse_rounded_ids(draft: pl.DataFrame, file: str) -> None:
    for column in "id", "user_id":
        rounded = draft[column].str.contains(r"^\d[.,]\d+[Ee]\+?\d+$|^\d[Ee]\+\d+$|^\d{16,}\.0$")
        if rounded.any():
            line, value = draft.filter(rounded).select("line", column).row(0)
            raise UsageError(
                f"{file}, line {line:,}: the {column} {value} has lost digits. A spreadsheet or a floating-point "
                "column rounded it. Export the data again with ids as text."
            )


def _identify_by_handle(posts: pl.DataFrame) -> pl.DataFrame:
    """A user known only by handle gets its hash as an id, since outputs hold no handle."""
    if not posts["user_id"].has_nulls():
        return posts
    hashes = pl.Series(hash_exactly(posts["user_handle"].str.strip_prefix("@").str.to_lowercase()))
    stand_in = pl.when(pl.col("user_handle").is_not_null()).then("handle-" + hashes.cast(pl.String))
    return posts.with_columns(pl.col("user_id").fill_null(stand_in))


def _kept(draft: pl.DataFrame, name: str, file: str) -> pl.Expr:
    if own := next((own for own in (KEPT + name, name) if own in draft), None):
        return pl.col(own)
    if draft.filter(IS_POST).is_empty():
        return pl.lit(None)
    raise UsageError(f"{file} has no column `{name}` to keep.")


def _within_dates(rows: pl.DataFrame, config: InputConfig, tally: Tally) -> pl.DataFrame:
    """A notice with no date holds at any time. So does a profile, but only for the users who posted then."""
    limits = [pl.col("created_at") >= in_utc(config.since)] if config.since else []
    limits += [pl.col("created_at") < in_utc(config.until)] if config.until else []
    if not limits:
        return rows
    within = rows.filter(IS_PROFILE | pl.all_horizontal(limits).fill_null(~IS_POST))
    tally.out_of_range += len(rows) - len(within)
    return within.with_columns(pl.col("kind").replace(Kind.PROFILE, Kind.SPARE_PROFILE))


def _count_doubtful_ids(posts: pl.DataFrame, tally: Tally) -> None:
    tally.zeroed_ids += int(posts["post_id"].str.contains(_ZEROED).sum())
    tally.shared_ids += len(without_copies(posts)) - posts["post_id"].n_unique()
