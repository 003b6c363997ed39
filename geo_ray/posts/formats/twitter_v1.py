"""Tweets from Twitter's API v1.1."""

import functools
from collections.abc import Iterator

import polars as pl

from geo_ray.posts.formats.dialect import Dialect, account, any_of, at, each, first_of, has_object, spaced
from geo_ray.posts.formats.json_columns import Digits, Fields, Text
from geo_ray.posts.geotags import box_around, stated_geotag


class Identified(Fields):
    id_str: Text | None = None
    id: Digits | None = None


class Account(Identified):
    screen_name: str | None = None


class User(Account):
    lang: str | None = None
    name: str | None = None
    location: str | None = None
    description: str | None = None
    time_zone: str | None = None
    utc_offset: Digits | None = None


class Point(Fields):
    coordinates: list[float] | None = None


class Polygon(Fields):
    coordinates: list[list[list[float]]] | None = None


class Place(Fields):
    place_type: str | None = None
    name: str | None = None
    bounding_box: Polygon | None = None


class Link(Fields):
    expanded_url: str | None = None


class Entities(Fields):
    user_mentions: list[Account] | None = None
    urls: list[Link] | None = None


class Extension(Fields):
    full_text: str | None = None
    entities: Entities | None = None


class InnerTweet(Fields):
    """Only its author matters: its words, place and profile are theirs."""

    user: Account | None = None


class History(Fields):
    edit_tweet_ids: list[Text] | None = None


class Tweet(Identified):
    created_at: Text | None = None
    text: str | None = None
    full_text: str | None = None
    extended_tweet: Extension | None = None
    lang: str | None = None
    source: str | None = None
    user: User | None = None
    coordinates: Point | None = None  # longitude first
    geo: Point | None = None  # latitude first
    place: Place | None = None
    entities: Entities | None = None
    in_reply_to_user_id_str: Text | None = None
    in_reply_to_user_id: Digits | None = None
    in_reply_to_screen_name: str | None = None
    retweeted_status: InnerTweet | None = None
    quoted_status: InnerTweet | None = None
    edit_history: History | None = None


def _recognises(record: dict) -> bool:
    has_text = record.get("text") is not None or record.get("full_text") is not None
    marks = has_text, has_object(record, "user"), has_object(record, "entities") and bool(record.get("id_str"))
    return sum(marks) >= 2


@functools.cache
def tweet_columns() -> dict[str, pl.Expr]:
    entities = pl.coalesce(at("extended_tweet.entities"), "entities")
    replied_to = account(first_of("in_reply_to_user_id_str", "in_reply_to_user_id"), at("in_reply_to_screen_name"))
    lon_lat = pl.coalesce(at("coordinates.coordinates"), at("geo.coordinates").list.reverse())
    return {
        "id": first_of("id_str", "id"),
        "user_id": first_of("user.id_str", "user.id"),
        "user_handle": at("user.screen_name"),
        "created_at": at("created_at"),
        "text": first_of("extended_tweet.full_text", "full_text", "text"),
        "lang": at("lang"),
        "source": at("source"),
        **{f"user_{name}": at(f"user.{name}") for name in ("location", "description", "name", "utc_offset", "lang")},
        "user_timezone": at("user.time_zone"),
        "is_retweet": any_of("retweeted_status"),
        "mentioned": spaced(
            _account(at("retweeted_status.user")), mentioned(entities), _account(at("quoted_status.user")), replied_to
        ),
        "linked": linked(entities),
        "versions": at("edit_history.edit_tweet_ids"),
        **stated_geotag(
            lon_lat, at("place.name"), at("place.place_type"), box_around(at("place.bounding_box.coordinates"))
        ),
    }


def mentioned(entities: pl.Expr) -> pl.Expr:
    return each(at("user_mentions", entities), _account)


def linked(entities: pl.Expr) -> pl.Expr:
    return each(at("urls", entities), lambda link: at("expanded_url", link))


def _account(user: pl.Expr) -> pl.Expr:
    return account(first_of("id_str", "id", within=user), at("screen_name", user))


def _drafts(records: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    yield records.select("position", **tweet_columns())


TWEETS = Dialect(
    "Twitter v1.1", Tweet, _recognises, any_of("user") | (any_of("id_str") & any_of("text", "full_text")), _drafts
)
