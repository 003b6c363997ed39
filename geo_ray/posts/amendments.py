"""What some records of an archive do to others, which may be in any file: bare deletions, scrubs and profiles."""

import re

import polars as pl

from geo_ray.posts.profiles import as_posts, with_profiles
from geo_ray.posts.schema import IS_DELETION, IS_POST, KEPT, Kind
from geo_ray.posts.subjects import by_unit
from geo_ray.posts.tally import Tallies, Tally
from geo_ray.shards import Shards
from geo_ray.text.hashing import hash_exactly

# These would not meet their posts in a bucket. They are few, so the tally takes them to all.
IS_BROADCAST = (IS_DELETION & pl.col("user_id").is_null()) | (pl.col("kind") == Kind.SCRUB)
POST_NUMBER = pl.col("post_id").cast(pl.UInt64, strict=False)
# A geotag, or a copy of one that --keep made.
_OF_GEOTAG = re.compile(r"(lat|lon|lng|region|precision|coordinates|geo|place|location)(\W|_|$)|l\w+itude$", re.I)


def count_rows(rows: pl.DataFrame, tally: Tally) -> None:
    kinds = dict(rows["kind"].value_counts().iter_rows())
    tally.posts += kinds.get(Kind.POST, 0)
    tally.profiles += kinds.get(Kind.PROFILE, 0) + kinds.get(Kind.SPARE_PROFILE, 0)
    tally.with_user += rows["user_id"].filter(rows["kind"] == Kind.POST).count()
    if kinds.keys() & {Kind.DELETION, Kind.SCRUB}:
        notices = rows.filter(IS_BROADCAST)
        tally.deleted.extend(notices.filter(IS_DELETION)["post_id"])
        scrubs = notices.filter(~IS_DELETION).select("user_id", POST_NUMBER.fill_null(pl.UInt64.max()))
        tally.scrubbed += zip(hash_exactly(scrubs["user_id"]).tolist(), scrubs["post_id"], strict=True)


def tallies_of(rows: Shards) -> Tallies:
    """As much as `amended` needs, for rows that no reader has counted."""
    tally, kind = Tally(""), pl.struct("kind", pl.col("user_id").is_null())
    if len(telling := rows.map(lambda own: own.filter(IS_BROADCAST | kind.is_first_distinct())).collect()):
        count_rows(telling, tally)
    return Tallies([tally])


def amended(rows: Shards, tallies: Tallies) -> Shards:
    if tallies.deleted:
        deleted = pl.Series(tallies.deleted).implode()
        rows = rows.map(lambda own: own.filter(~pl.col("post_id").is_in(deleted)))
    if tallies.scrubbed:
        scrubs = scrubs_of(tallies)
        rows = rows.map(lambda own: without_geotags(own, _are_scrubbed(own, scrubs)))
    if not tallies.total("profiles"):
        return rows
    return rows.regroup(by_unit("user"), with_profiles) if tallies.total("posts") else rows.map(as_posts)


def scrubs_of(tallies: Tallies) -> pl.DataFrame:
    scrubs = pl.DataFrame(tallies.scrubbed, {"user": pl.UInt64, "up_to": pl.UInt64}, orient="row")
    return scrubs.group_by("user").max()


def reach(scrubs: pl.DataFrame, users: pl.Series, post_numbers: pl.Series) -> pl.Series:
    """Which posts lose their geotag. `users` are hashes."""
    up_to = users.to_frame("user").join(scrubs, "user", "left", maintain_order="left")["up_to"]
    return (post_numbers <= up_to).fill_null(False)


def without_geotags(rows: pl.DataFrame, is_scrubbed: pl.Series) -> pl.DataFrame:
    names = [name for name in rows.columns if _OF_GEOTAG.match(name.removeprefix(KEPT))]
    return rows.with_columns(pl.when(~is_scrubbed).then(pl.col(names)))


def _are_scrubbed(rows: pl.DataFrame, scrubs: pl.DataFrame) -> pl.Series:
    numbers = rows.select(pl.when(IS_POST).then(POST_NUMBER)).to_series()
    return reach(scrubs, pl.Series(hash_exactly(rows["user_id"])), numbers)
