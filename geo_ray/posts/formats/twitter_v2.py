"""Tweets from Twitter's API v2: as responses with their `includes`, or flattened by twarc2."""

from collections.abc import Iterator

import polars as pl

from geo_ray.posts.formats.dialect import Dialect, account, any_of, at, each, first_of, has_object, profiles, spaced
from geo_ray.posts.formats.json_columns import Fields, Text, Unread
from geo_ray.posts.formats.twitter_v1 import Link, Point, linked
from geo_ray.posts.geotags import stated_geotag


class Account(Fields):
    id: Text | None = None
    username: str | None = None


class User(Account):
    name: str | None = None
    location: str | None = None
    description: str | None = None


class Box(Fields):
    bbox: list[float] | None = None


class Place(Fields):
    id: str | None = None
    name: str | None = None
    place_type: str | None = None
    geo: Box | None = None


class Geo(Place):
    """Flattening adds the place's own fields."""

    place_id: str | None = None
    coordinates: Point | None = None


class Entities(Fields):
    mentions: list[Account] | None = None
    urls: list[Link] | None = None


class Note(Fields):
    text: str | None = None
    entities: Entities | None = None


class Reference(Fields):
    id: Text | None = None
    type: str | None = None
    author_id: Text | None = None
    author: Account | None = None


class Tweet(User):
    """A response may list users where it would list tweets."""

    author_id: Text | None = None
    author: User | None = None
    created_at: Text | None = None
    text: str | None = None
    entities: Entities | None = None
    note_tweet: Note | None = None
    lang: str | None = None
    source: str | None = None
    geo: Geo | None = None
    in_reply_to_user_id: Text | None = None
    in_reply_to_user: Account | None = None
    referenced_tweets: list[Reference] | None = None
    edit_history_tweet_ids: list[Text] | None = None


class Includes(Fields):
    users: list[User] | None = None
    places: list[Place] | None = None
    tweets: list[Reference] | None = None


class Response(Fields):
    includes: Includes | None = None
    meta: Unread | None = None
    errors: list[Unread] | None = None


class Page(Response):
    data: list[Tweet] | None = None


class Single(Response):
    data: Tweet | None = None


_OF_A_TWEET = "author_id", "author", "edit_history_tweet_ids", "referenced_tweets"
_RELATIONS = "retweeted", "quoted"


def _is_flattened(record: dict) -> bool:
    is_by_a_stranger = record.get("author") and not (has_object(record, "author") and record["author"].get("id"))
    return bool(record.get("id") and "text" in record and any(map(record.get, _OF_A_TWEET))) and not is_by_a_stranger


def _is_response(record: dict, shape: type) -> bool:
    data = record.get("data")
    if record.get("text") is not None:
        return False
    if data is None:
        return has_object(record, "meta", "includes") or isinstance(record.get("errors"), list)
    first = data[0] if data and isinstance(data, list) else data
    is_v2 = isinstance(first, dict) and (_is_flattened(first) or "username" in first)
    return isinstance(data, shape) and (is_v2 or has_object(record, "includes", "meta", "__twarc"))


def _profile(user: pl.Expr | None) -> dict[str, pl.Expr]:
    fields = {f"user_{name}": at(name, user) for name in ("location", "description", "name")}
    return {"user_handle": at("username", user), **fields}


def _reference(relation: str) -> pl.Expr:
    return pl.col("referenced_tweets").list.filter(at("type", pl.element()) == relation).list.first()


def _tweet_columns(author: pl.Expr, place: pl.Expr, inner: dict[str, pl.Expr]) -> dict[str, pl.Expr]:
    """`inner` has the retweeted tweet and the quoted one."""
    entities = pl.coalesce(at("note_tweet.entities"), "entities")
    retweeted, quoted = (
        account(first_of("author_id", "author.id", within=inner[own]), at("author.username", inner[own]))
        for own in _RELATIONS
    )
    mentions = each(at("mentions", entities), lambda one: account(at("id", one), at("username", one)))
    replied_to = account(at("in_reply_to_user_id"), at("in_reply_to_user.username"))
    return {
        "id": at("id"),
        "user_id": pl.coalesce("author_id", at("id", author)),
        **_profile(author),
        "created_at": at("created_at"),
        "text": first_of("note_tweet.text", "text"),
        "lang": at("lang"),
        "source": at("source"),
        "is_retweet": _reference("retweeted").is_not_null(),
        "mentioned": spaced(retweeted, mentions, quoted, replied_to),
        "linked": linked(entities),
        "versions": at("edit_history_tweet_ids"),
        **stated_geotag(
            at("geo.coordinates.coordinates"), at("name", place), at("place_type", place), at("geo.bbox", place)
        ),
    }


def _flattened_drafts(records: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    inner = {relation: _reference(relation) for relation in _RELATIONS}
    yield records.select("position", **_tweet_columns(at("author"), at("geo"), inner))


def _response_drafts(records: pl.LazyFrame, items: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    """What a tweet refers to is looked up in its own response alone."""

    def included(name: str) -> pl.LazyFrame:
        listed = records.select("position", found=at(f"includes.{name}")).explode("found")
        return listed.with_columns(key=at("found.id")).drop_nulls("key").unique(["position", "key"], keep="first")

    items = items.drop_nulls("data").unnest("data")
    is_user = any_of("username") & ~any_of("text")
    yield profiles(items.filter(is_user), at("id"), **_profile(None))

    tweets, users = items.filter(~is_user), included("users")
    keys = {"by": (at("author_id"), users), "place": (at("geo.place_id"), included("places"))}
    keys |= {relation: (at("id", _reference(relation)), included("tweets")) for relation in _RELATIONS}
    for name, (key, table) in keys.items():
        tweets = tweets.with_columns(key=key).join(table, ["position", "key"], "left", maintain_order="left")
        tweets = tweets.rename({"found": name})
    columns = _tweet_columns(pl.coalesce("by", "author"), at("place"), {own: at(own) for own in _RELATIONS})
    yield _with_whole_accounts(tweets.select("position", "item", **columns), users)


def _with_whole_accounts(tweets: pl.LazyFrame, users: pl.LazyFrame) -> pl.LazyFrame:
    """A response names an account by its id or by its handle, and has the other half among its `users`."""
    none, whole = pl.lit(None), account(at("found.id"), at("found.username"))
    halves = pl.concat_list(account(at("found.id"), none), account(none, at("found.username").str.to_lowercase()))
    table = (
        users.select("position", half=halves, whole=whole)
        .explode("half")
        .sort("whole")
        .unique(["position", "half"], keep="first")
    )
    named = tweets.select("position", "item", pl.col("mentioned").str.split(" ")).explode("mentioned")
    named = named.with_columns(half=pl.col("mentioned").str.to_lowercase())
    named = named.join(table, ["position", "half"], "left", maintain_order="left")
    lists = named.group_by("position", "item").agg(mentioned=pl.coalesce("whole", "mentioned"))
    joined = tweets.drop("mentioned").join(lists, ["position", "item"], "left", maintain_order="left")
    return joined.with_columns(mentioned=each(at("mentioned"), lambda one: one))


def _page_drafts(records: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    items = records.select("position", "data", item=pl.int_ranges(pl.col("data").list.len())).explode("data", "item")
    return _response_drafts(records, items)


def _single_drafts(records: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    return _response_drafts(records, records.select("position", "data", item=pl.lit(0, pl.Int64)))


_IS_RESPONSE = any_of("data", "includes", "meta", "errors")
FLATTENED = Dialect("Twitter v2, flattened", Tweet, _is_flattened, any_of(*_OF_A_TWEET), _flattened_drafts)
PAGES = Dialect("Twitter v2", Page, lambda own: _is_response(own, list), _IS_RESPONSE, _page_drafts, "data")
STREAM = Dialect("Twitter v2", Single, lambda own: _is_response(own, dict), _IS_RESPONSE, _single_drafts, "data")
