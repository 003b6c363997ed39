"""Tweets from Twitter's API v1.1, one to a line, as they came or as MongoDB exports them."""

import functools
import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import polars as pl
from msgspec import Struct

from geo_ray.config import InputConfig
from geo_ray.posts.formats.json_lines import as_text, decode_lines, sample_records
from geo_ray.posts.geotags import best_point
from geo_ray.posts.schema import DRAFT, KEPT
from geo_ray.posts.splits import BATCH_ROWS, Split
from geo_ray.posts.tally import Tally


class Unread(Struct, gc=False):
    """An object that matters only for being there."""


class Identified(Struct, gc=False):
    id_str: Any = None
    id: Any = None


class Account(Identified, gc=False):
    screen_name: str | None = None


class User(Account, gc=False):
    lang: str | None = None
    name: str | None = None
    location: str | None = None
    description: str | None = None
    time_zone: str | None = None
    utc_offset: int | None = None


class Point(Struct, gc=False):
    coordinates: tuple[float, float] | None = None


class Box(Struct, gc=False):
    coordinates: list[list[tuple[float, float]]] | None = None


class Place(Struct, gc=False):
    place_type: str | None = None
    name: str | None = None
    bounding_box: Box | None = None


class Link(Struct, gc=False):
    expanded_url: str | None = None


class Entities(Struct, gc=False):
    user_mentions: list[Account] | None = None
    urls: list[Link] | None = None


class Extension(Struct, gc=False):
    full_text: str | None = None
    entities: Entities | None = None


class InnerTweet(Struct, gc=False):
    """Only its author matters: its words, place and profile are theirs."""

    user: Account | None = None


class DeletedTweet(Identified, gc=False):
    user_id_str: Any = None
    user_id: Any = None


class Deletion(Struct, gc=False):
    status: DeletedTweet | None = None


class Tweet(Identified, gc=False):
    created_at: Any = None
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
    in_reply_to_user_id_str: Any = None
    in_reply_to_user_id: Any = None
    in_reply_to_screen_name: str | None = None
    retweeted_status: InnerTweet | None = None
    quoted_status: InnerTweet | None = None
    delete: Deletion | None = None
    limit: Unread | None = None
    scrub_geo: Unread | None = None
    status_withheld: Unread | None = None
    user_withheld: Unread | None = None
    disconnect: Unread | None = None
    warning: Unread | None = None


NOTICES = "delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning"
_NOBODY, _NO_ENTITIES = User(), Entities()


def is_tweet(record: dict) -> bool:
    return any(isinstance(record.get(key), dict) for key in ("user", *NOTICES))


def recognises(head: bytes, config: InputConfig) -> bool:
    return any(map(is_tweet, sample_records(head)))


def read(split: Split, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    return drafts(split.lines(config.encoding, tally), config, tally)


def drafts(lines: Iterable[bytes], config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    paths = [name for name in config.keep if name not in DRAFT]
    schema = {**DRAFT, **{KEPT + path: pl.String for path in paths}}
    rows = (
        row + _fields_at(record, paths) if paths else row
        for line, tweet, record in decode_lines(lines, Tweet, tally)
        if (row := _row(line, tweet, tally))
    )
    while cells := list(chain.from_iterable(islice(rows, BATCH_ROWS))):
        yield pl.DataFrame([cells[column :: len(schema)] for column in range(len(schema))], schema, orient="col")


def _row(line: int, tweet: Tweet, tally: Tally) -> tuple | None:
    text = (tweet.extended_tweet and tweet.extended_tweet.full_text) or tweet.full_text or tweet.text
    if text is None:
        return _notice(line, tweet, tally)
    post_id = _text(tweet.id_str or tweet.id)
    if post_id is None:
        tally.reject(line, "a tweet with no id")
        return None
    user = tweet.user or _NOBODY
    lat, lon = _geotag(tweet, tally) if tweet.place or tweet.coordinates or tweet.geo else (None, None)
    entities = (tweet.extended_tweet and tweet.extended_tweet.entities) or tweet.entities or _NO_ENTITIES
    return (
        line,
        post_id,
        _text(user.id_str or user.id),
        user.screen_name,
        _text(tweet.created_at),
        text,
        tweet.lang,
        tweet.source,
        user.location,
        user.description,
        user.name,
        user.time_zone,
        None if user.utc_offset is None else str(user.utc_offset),
        lat,
        lon,
        tweet.place.name if tweet.place and lat is not None else None,
        tweet.retweeted_status is not None,
        False,
        user.lang,
        _mentioned(tweet, entities),
        " ".join([link.expanded_url or "" for link in entities.urls]) if entities.urls else None,
    )


def _mentioned(tweet: Tweet, entities: Entities) -> str | None:
    accounts = entities.user_mentions or []
    if (inner := tweet.retweeted_status or tweet.quoted_status) and inner.user:
        accounts.append(inner.user)
    if (replied_to := tweet.in_reply_to_user_id_str or tweet.in_reply_to_user_id) or tweet.in_reply_to_screen_name:
        accounts.append(Account(replied_to, None, tweet.in_reply_to_screen_name))
    if not accounts:
        return None
    return " ".join([f"{one.id_str or _text(one.id) or ''}:{one.screen_name or ''}" for one in accounts])


def _notice(line: int, tweet: Tweet, tally: Tally) -> tuple | None:
    if tweet.delete and (gone := tweet.delete.status):
        ids = {"id": _text(gone.id_str or gone.id), "user_id": _text(gone.user_id_str or gone.user_id)}
        return tuple(map({"line": line, **ids, "is_deleted": True}.get, DRAFT))
    if not any(getattr(tweet, notice) for notice in NOTICES):
        tally.reject(line, "not a tweet: it has no text")
    return None


def _text(value: Any) -> str | None:
    return value if type(value) is str else as_text(value)


def _geotag(tweet: Tweet, tally: Tally) -> tuple[float | None, float | None]:
    point = tweet.geo.coordinates if tweet.geo else None
    if tweet.coordinates and tweet.coordinates.coordinates:
        point = tweet.coordinates.coordinates[::-1]
    place = tweet.place
    rings = place and place.place_type != "country" and place.bounding_box and place.bounding_box.coordinates
    return best_point(point, rings[0] if rings else None, tally)


def _fields_at(record: bytes, paths: list[str]) -> tuple:
    whole = json.loads(record.decode("utf-8-sig", "replace"), strict=False)

    def child(value: Any, key: str) -> Any:
        return value.get(key) if isinstance(value, dict) else None

    return tuple(as_text(functools.reduce(child, path.split("."), whole)) for path in paths)
