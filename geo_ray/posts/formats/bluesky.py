"""Posts from Bluesky: as its API shows them, as a repository lists them, or as Jetstream sends them."""

from collections.abc import Iterator

import polars as pl

from geo_ray.posts.formats.dialect import Dialect, account, any_of, at, each, has_object, notices, profiles, spaced
from geo_ray.posts.formats.json_columns import Fields, Text
from geo_ray.posts.schema import Kind

_POST, _REPOST, _PROFILE = "app.bsky.feed.post", "app.bsky.feed.repost", "app.bsky.actor.profile"


class Pointer(Fields):
    uri: str | None = None


class Feature(Pointer):
    did: str | None = None


class Facet(Fields):
    features: list[Feature] | None = None


class Reply(Fields):
    parent: Pointer | None = None


class Quoted(Pointer):
    record: Pointer | None = None  # if it comes with pictures


class Embed(Fields):
    record: Quoted | None = None


class Author(Fields, rename="camel"):
    did: str | None = None
    handle: str | None = None
    display_name: str | None = None
    description: str | None = None


class Content(Fields, rename="camel"):
    created_at: Text | None = None
    text: str | None = None
    langs: list[str] | None = None
    facets: list[Facet] | None = None
    reply: Reply | None = None
    embed: Embed | None = None


class Post(Pointer):
    author: Author | None = None
    record: Content | None = None
    value: Content | None = None  # a repository's name for it


class Committed(Content):
    subject: Text | None = None  # of a repost, an object; of a follow, a string
    display_name: str | None = None
    description: str | None = None


class Commit(Fields):
    operation: str | None = None
    collection: str | None = None
    rkey: str | None = None
    record: Committed | None = None


class Event(Fields):
    did: str | None = None
    time_us: float | None = None
    commit: Commit | None = None


def _owner(uri: pl.Expr) -> pl.Expr:
    """Of a post, in an address or in JSON that has one."""
    return uri.str.extract(r"at://(did:[^/]+)/app\.bsky\.feed\.")


def _columns(content: pl.Expr) -> dict[str, pl.Expr]:
    def listed(name: str) -> pl.Expr:
        return each(at("facets", content), lambda facet: each(at("features", facet), lambda own: at(name, own)))

    quoted = pl.coalesce(at("embed.record.uri", content), at("embed.record.record.uri", content))
    # A facet has no handle, and one that the text shows would count as a second account.
    mentions = spaced(listed("did"), _owner(at("reply.parent.uri", content)), _owner(quoted))
    return {
        "created_at": at("createdAt", content),
        "text": at("text", content),
        "lang": at("langs", content).list.first(),
        "mentioned": mentions.str.replace_all(r"\S+", "${0}="),
        "lists_mentions": listed("did").is_not_null(),
        "linked": listed("uri"),
    }


def _post_drafts(records: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    yield records.select(
        "position",
        id="uri",
        user_id=pl.coalesce(at("author.did"), _owner(at("uri"))),
        user_handle=at("author.handle").replace("handle.invalid", None),
        user_name=at("author.displayName"),
        user_description=at("author.description"),
        **_columns(pl.coalesce("record", "value")),
    )


def _event_drafts(records: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    events = records.unnest("commit").with_columns(uri=pl.format("at://{}/{}/{}", "did", "collection", "rkey"))
    is_post, is_deletion = at("collection").is_in([_POST, _REPOST]), at("operation") == "delete"
    is_repost, moment = at("collection") == _REPOST, at("time_us").cast(pl.Int64, strict=False)
    reposted = account(_owner(at("record.subject")), pl.lit(None))
    posts = events.filter(is_post, ~is_deletion).with_columns(**_columns(at("record")))
    yield posts.select(
        "position",
        "created_at",
        "lang",
        "linked",
        "lists_mentions",
        id="uri",
        user_id="did",
        text=pl.when(is_repost).then(pl.lit("")).otherwise("text"),
        edited_at=pl.when(operation="update").then(moment.cast(pl.String)),
        is_retweet=is_repost,
        mentioned=pl.coalesce(reposted, "mentioned"),
    )
    yield notices(events.filter(is_post, is_deletion), Kind.DELETION, at("uri"), at("did"))
    yield profiles(
        events.filter(at("collection") == _PROFILE, ~is_deletion),
        at("did"),
        created_at=(moment // 1000).cast(pl.String),
        user_name=at("record.displayName"),
        user_description=at("record.description"),
    )


def _is_post(record: dict) -> bool:
    return has_object(record, "record", "value") and str(record.get("uri")).startswith("at://")


def _is_event(record: dict) -> bool:
    return has_object(record, "commit", "identity", "account") and str(record.get("did")).startswith("did:")


POSTS = Dialect("Bluesky", Post, _is_post, any_of("uri") & any_of("record", "value"), _post_drafts)
EVENTS = Dialect("Bluesky Jetstream", Event, _is_event, any_of("did"), _event_drafts)
