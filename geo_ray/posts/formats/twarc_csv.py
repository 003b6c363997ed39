"""The table that `twarc2 csv` makes of v2 tweets."""

import polars as pl

from geo_ray.posts.formats.dialect import account, spaced
from geo_ray.posts.formats.edits import with_earlier_versions_deleted
from geo_ray.posts.geotags import stated_geotag, with_best_point
from geo_ray.posts.tally import Tally

PREFIX = "twarc:"
_FURTHER = (
    *(f"{relation}_{half}" for relation in ("retweeted", "quoted", "in_reply_to") for half in ("user_id", "username")),
    *(f"geo.{name}" for name in ("coordinates.coordinates", "name", "place_type", "geo.bbox")),
    "referenced_tweets.retweeted.id",
    "referenced_tweets",  # in early versions, as JSON
    "edit_history_tweet_ids",
    "entities.urls",
    "note_tweet.text",
)
COLUMNS = {
    "author_id": "user_id",
    "author.username": "user_handle",
    **{f"author.{name}": f"user_{name}" for name in ("location", "description", "name")},
    **{name: PREFIX + name for name in _FURTHER},
}
# With `author_id`, any of these plain headers tells the table.
MARKS = {"authorusername", "authorlocation", "conversationid", "referencedtweetsretweetedid", "geogeobbox"}


def with_nested_fields(draft: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    def cell(name: str) -> pl.Expr:
        return pl.col(PREFIX + name).replace("", None) if PREFIX + name in draft else pl.lit(None, pl.String)

    def numbers(name: str) -> pl.Expr:
        return cell(name).str.extract_all(r"-?\d+(?:\.\d+)?(?:e-?\d+)?").cast(pl.List(pl.Float64))

    retweeted, quoted, replied_to = (
        account(cell(f"{relation}_user_id").str.strip_suffix(".0"), cell(f"{relation}_username"))
        for relation in ("retweeted", "quoted", "in_reply_to")
    )
    # Its text is the other's, without "RT @".
    is_retweet = pl.coalesce(retweeted, cell("referenced_tweets.retweeted.id")).is_not_null()
    draft = draft.with_columns(text=pl.coalesce(cell("note_tweet.text"), "text"))
    whole = draft.with_columns(
        pl.col("text", "user_location", "user_description", "user_name").str.replace_all(r"\n", "\n", literal=True),
        is_retweet=is_retweet | cell("referenced_tweets").str.contains(r"""type['"]: *['"]retweeted"""),
        mentioned=spaced(retweeted, quoted, replied_to),
        linked=cell("entities.urls").str.extract_all(r"""https?://[^'"\s]+""").list.join(" ").replace("", None),
        versions=cell("edit_history_tweet_ids").str.extract_all(r"\d+"),
        **stated_geotag(
            numbers("geo.coordinates.coordinates"), cell("geo.name"), cell("geo.place_type"), numbers("geo.geo.bbox")
        ),
    )
    # Columns of the user's own, beside twarc's, stand.
    stated = with_best_point(whole, tally)
    stated = stated.with_columns(pl.coalesce(draft[name], name) for name in ("lat", "lon", "region"))
    return with_earlier_versions_deleted(stated)
