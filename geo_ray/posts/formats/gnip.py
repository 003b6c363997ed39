"""Tweets as GNIP's activity streams."""

from collections.abc import Iterator

import polars as pl

from geo_ray.posts.formats.dialect import Dialect, account, any_of, at, first_of, has_object, notices, spaced
from geo_ray.posts.formats.json_columns import Fields, Text
from geo_ray.posts.formats.twitter_v1 import Entities, Point, Polygon, linked, mentioned
from geo_ray.posts.geotags import box_around, stated_geotag
from geo_ray.posts.schema import Kind


class Named(Fields, rename="camel"):
    display_name: str | None = None


class Actor(Named):
    id: Text | None = None
    preferred_username: str | None = None
    summary: str | None = None
    location: Named | None = None
    twitter_time_zone: str | None = None
    utc_offset: Text | None = None
    languages: list[str] | None = None


class Place(Fields):
    name: str | None = None
    twitter_place_type: str | None = None
    geo: Polygon | None = None


class Words(Fields):
    body: str | None = None
    twitter_entities: Entities | None = None


class Inner(Fields):
    id: Text | None = None
    up_to_id: Text | None = None
    actor: Actor | None = None


class Activity(Words, rename={"posted_time": "postedTime"}):
    id: Text | None = None
    verb: str | None = None
    actor: Actor | None = None
    posted_time: Text | None = None
    long_object: Words | None = None
    twitter_lang: str | None = None
    generator: Named | None = None
    geo: Point | None = None  # latitude first
    location: Place | None = None
    object: Inner | None = None
    target: Inner | None = None
    twitter_quoted_status: Inner | None = None


def _number(path: str) -> pl.Expr:
    """From `tag:search.twitter.com,2005:123`."""
    return at(path).str.extract(r"([^:]+)$")


def _author_of(inner: str) -> pl.Expr:
    return account(_number(f"{inner}.actor.id"), at(f"{inner}.actor.preferredUsername"))


def _drafts(records: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    entities = pl.coalesce(at("long_object.twitter_entities"), "twitter_entities")
    box = box_around(at("location.geo.coordinates"))
    yield records.filter(at("verb").fill_null("post").is_in(["post", "share"])).select(
        "position",
        id=_number("id"),
        user_id=_number("actor.id"),
        user_handle=at("actor.preferredUsername"),
        created_at="postedTime",
        text=first_of("long_object.body", "body"),
        lang="twitter_lang",
        source=at("generator.displayName"),
        user_location=at("actor.location.displayName"),
        user_description=at("actor.summary"),
        user_name=at("actor.displayName"),
        user_timezone=at("actor.twitterTimeZone"),
        user_utc_offset=at("actor.utcOffset"),
        user_lang=at("actor.languages").list.first(),
        is_retweet=at("verb") == "share",
        mentioned=spaced(_author_of("object"), mentioned(entities), _author_of("twitter_quoted_status")),
        linked=linked(entities),
        **stated_geotag(
            at("geo.coordinates").list.reverse(), at("location.name"), at("location.twitter_place_type"), box
        ),
    )
    yield notices(records.filter(verb="delete"), Kind.DELETION, _number("object.id"), _number("actor.id"))
    yield notices(records.filter(verb="scrub_geo"), Kind.SCRUB, _number("target.up_to_id"), _number("actor.id"))


def _recognises(record: dict) -> bool:
    return has_object(record, "actor", "object") and bool(record.get("verb") or record.get("postedTime"))


ACTIVITIES = Dialect("GNIP", Activity, _recognises, any_of("verb", "postedTime"), _drafts)
