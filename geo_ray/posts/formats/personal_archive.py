"""The tweets.js of a personal Twitter archive, whose author is in two files beside it."""

from collections.abc import Iterator

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.errors import UsageError
from geo_ray.posts.files import companions_of
from geo_ray.posts.formats import twitter_v1
from geo_ray.posts.formats.dialect import Dialect, any_of, at, has_object
from geo_ray.posts.formats.json_columns import Fields, Text
from geo_ray.posts.formats.json_records import records_of
from geo_ray.posts.formats.json_values import as_text, decode_records, field_at
from geo_ray.posts.splits import Split
from geo_ray.posts.tally import Tally

_OF_THE_OWNER = {
    "user_id": "account.accountId",
    "user_handle": "account.username",
    "user_name": "account.accountDisplayName",
    "user_location": "profile.description.location",
    "user_description": "profile.description.bio",
}


class Versions(Fields, rename="camel"):
    edit_tweet_ids: list[Text] | None = None


class Edit(Fields, rename="camel"):
    edit_control_initial: Versions | None = None


class Edits(Fields):
    edit: Edit | None = None


class Tweet(twitter_v1.Tweet):
    # Here every number is a string.
    id: Text | None = None  # type: ignore[assignment]
    edit_info: Edits | None = None


class Entry(Fields):
    tweet: Tweet | None = None


def _drafts(records: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    versions = at("edit_info.edit.editControlInitial.editTweetIds")
    yield records.unnest("tweet").select("position", **twitter_v1.tweet_columns() | {"versions": versions})


def owner_of(split: Split, config: InputConfig) -> dict[str, str | None]:
    """Columns for each tweet. They are null if the files are not there."""
    found: dict = {}
    for file in companions_of(split.file):
        tally = Tally(file.name)
        for records in records_of(Split(file, file.name, split.format), config.encoding, tally):
            found |= {key: value for _, record in decode_records(records, tally) for key, value in record.items()}
        if tally.damage or tally.rejected:
            raise UsageError(f"{file.name}, which says whose tweets {split.name} holds, is damaged.")
    return {name: as_text(field_at(found, path.split("."))) for name, path in _OF_THE_OWNER.items()}


ENTRIES = Dialect(
    "tweets.js", Entry, lambda own: has_object(own, "tweet") and "text" not in own, any_of("tweet"), _drafts, "tweet"
)
