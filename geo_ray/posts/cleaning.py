"""Turn any format's drafts into posts, with one set of rules for ids, text, dates and points."""

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.errors import UsageError
from geo_ray.posts.dates import in_utc, parse_dates
from geo_ray.posts.geotags import is_on_map
from geo_ray.posts.schema import DRAFT, IS_BARE_NOTICE, KEPT, POSTS
from geo_ray.posts.tally import Tally
from geo_ray.text.hashing import hash_exactly

_ESCAPES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "\0": ""}
_WRITTEN = "text", "user_location", "user_description", "user_name", "user_timezone", "user_handle"
_NO_LANGUAGE = r"^(und|zxx|art|q..|)$"


def clean(draft: pl.DataFrame, config: InputConfig, tally: Tally) -> pl.DataFrame:
    refuse_rounded_ids(draft, tally.file)
    if missing := [name for name in config.keep if name not in DRAFT and KEPT + name not in draft]:
        raise UsageError(f"{tally.file} has no column `{missing[0]}` to keep.")
    kept = {KEPT + name: pl.col(KEPT + name if KEPT + name in draft else name).cast(pl.String) for name in config.keep}
    dates = parse_dates(draft["created_at"], draft["line"], tally.file, config.date_format)
    undated = dates.is_null() & draft["created_at"].is_not_null()
    for line in draft["line"].filter(undated):
        tally.reject(line, "`created_at` is not a date, or needs --set input.date_format")

    written = pl.col(_WRITTEN).str.replace_many(_ESCAPES).str.strip_chars()
    lang = pl.col("lang", "user_lang").str.to_lowercase()
    # In seconds, unless it is so small that it must be hours.
    offset = pl.col("user_utc_offset").str.replace(",", ".").cast(pl.Float64, strict=False)
    on_map = is_on_map(pl.col("lat"), pl.col("lon"))
    tally.bad_points += draft.select((~on_map).sum()).item()
    posts = (
        draft.lazy()
        .with_columns(
            pl.when(written != "").then(written),
            pl.when(on_map).then(pl.col("lat", "lon")),
            whole_ids(pl.col("id", "user_id")),
            pl.when(~lang.str.contains(_NO_LANGUAGE)).then(lang),
            created_at=dates,
            source=pl.col("source").str.replace(r"^<a [^>]*>", "").str.strip_suffix("</a>"),
            user_utc_offset=(offset * pl.when(offset.abs() <= 14).then(3600).otherwise(1)).cast(pl.Int32, strict=False),
            is_retweet=pl.col("is_retweet") | pl.col("text").str.starts_with("RT @").fill_null(False),
            **kept,
        )
        .filter(~undated)
        .with_columns(post_id=pl.col("id").fill_null(pl.lit(f"{tally.file}:") + pl.col("line").cast(pl.String)))
        .select(*POSTS, *kept)
        .collect()
    )
    posts = _within_dates(_identify_by_handle(posts), config, tally)
    tally.posts += (~posts["is_deleted"]).arg_true().len()
    tally.with_user += posts["user_id"].filter(~posts["is_deleted"]).count()
    tally.unnamed += draft["id"].null_count()
    tally.deleted.extend(posts.filter(IS_BARE_NOTICE)["post_id"])
    tally.count_kept({name: posts[KEPT + name].count() for name in config.keep})
    return posts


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


def _within_dates(posts: pl.DataFrame, config: InputConfig, tally: Tally) -> pl.DataFrame:
    count = len(posts)
    if config.since:
        posts = posts.filter(pl.col("is_deleted") | (pl.col("created_at") >= in_utc(config.since)))
    if config.until:
        posts = posts.filter(pl.col("is_deleted") | (pl.col("created_at") < in_utc(config.until)))
    tally.out_of_range += count - len(posts)
    return posts
