"""What Twitter's streams send between tweets."""

from collections.abc import Iterator

import polars as pl

from geo_ray.posts.formats.dialect import Dialect, any_of, at, first_of, has_object, notices
from geo_ray.posts.formats.json_columns import Digits, Fields, Text, Unread
from geo_ray.posts.formats.twitter_v1 import Identified
from geo_ray.posts.schema import Kind


class Subject(Identified):
    user_id_str: Text | None = None
    user_id: Digits | None = None
    up_to_status_id_str: Text | None = None
    up_to_status_id: Digits | None = None


class Deletion(Fields):
    status: Subject | None = None


class Notice(Fields):
    delete: Deletion | None = None
    scrub_geo: Subject | None = None
    limit: Unread | None = None
    status_withheld: Unread | None = None
    user_withheld: Unread | None = None
    disconnect: Unread | None = None
    warning: Unread | None = None
    info: Unread | None = None


def _recognises(record: dict) -> bool:
    return has_object(record, *Notice.__struct_fields__) and record.get("text") is None


def _drafts(records: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    for kind, subject, key in (Kind.DELETION, "delete.status", "id"), (Kind.SCRUB, "scrub_geo", "up_to_status_id"):
        post, user = (first_of(f"{name}_str", name, within=at(subject)) for name in (key, "user_id"))
        yield notices(records, kind, post, user)


NOTICES = Dialect("Twitter v1.1", Notice, _recognises, any_of(*Notice.__struct_fields__), _drafts)
