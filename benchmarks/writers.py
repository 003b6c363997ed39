"""Write the same posts in every format, as each service or tool would. The tests use these too."""

import bz2
import csv
import gzip
import html
import io
import json
import lzma
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import polars as pl
from xopen import zstd

COMPRESSIONS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zst": zstd.compress}
Account = tuple[str, str]  # id and handle


@dataclass(frozen=True)
class Post:
    post_id: str
    user_id: str
    user_handle: str
    created_at: datetime
    text: str
    lang: str | None = None
    source: str | None = None
    user_location: str | None = None
    user_description: str | None = None
    user_name: str | None = None
    user_timezone: str | None = None
    user_utc_offset: int | None = None
    point: tuple[float, float] | None = None  # lat, lon
    place: tuple[str, float, float, float, float] | None = None  # name, west, south, east, north
    mentions: tuple[Account, ...] = ()
    retweeted: Account | None = None

    @property
    def shown(self) -> str:
        """The text as Twitter gives it."""
        return (f"RT @{self.retweeted[1]}: " if self.retweeted else "") + html.escape(self.text, quote=False)

    @property
    def named(self) -> list[Account]:
        return [*([self.retweeted] if self.retweeted else []), *self.mentions]

    @property
    def iso(self) -> str:
        return f"{self.created_at:%Y-%m-%dT%H:%M:%S}.000Z"

    @property
    def polygon(self) -> dict:
        _, west, south, east, north = self.place
        return {"type": "Polygon", "coordinates": [[[west, south], [west, north], [east, north], [east, south]]]}

    @property
    def centre(self) -> tuple:
        box = self.place
        return self.point or (((box[2] + box[4]) / 2, (box[1] + box[3]) / 2) if box else (None, None))


def lines(records) -> bytes:
    return b"".join(json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in records)


def indented(value) -> bytes:
    return json.dumps(value, indent=2).encode()


def in_pages(posts: list, size: int) -> list[list]:
    return [posts[at : at + size] for at in range(0, len(posts), size)]


def _v1_account(account: Account) -> dict:
    return {"id": int(account[0]), "id_str": account[0], "screen_name": account[1]}


def v1(post: Post) -> dict:
    profile = {"location": post.user_location, "description": post.user_description, "name": post.user_name}
    profile |= {"time_zone": post.user_timezone, "utc_offset": post.user_utc_offset}
    return {
        "created_at": f"{post.created_at:%a %b %d %H:%M:%S +0000 %Y}",
        "id": int(post.post_id),
        "id_str": post.post_id,
        "text": post.shown,
        "source": post.source and f'<a href="https://example.org" rel="nofollow">{post.source}</a>',
        "user": _v1_account((post.user_id, post.user_handle)) | profile,
        "geo": post.point and {"type": "Point", "coordinates": post.point},
        "coordinates": post.point and {"type": "Point", "coordinates": post.point[::-1]},
        "place": post.place and {"place_type": "city", "name": post.place[0], "bounding_box": post.polygon},
        "retweeted_status": post.retweeted and {"text": post.text, "user": _v1_account(post.retweeted)},
        "entities": {"user_mentions": [_v1_account(own) for own in post.named], "urls": []},
        "lang": post.lang,
    }


def mongo(value):
    if isinstance(value, dict):
        return {key: mongo(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [mongo(inner) for inner in value]
    return (
        {"$numberLong" if type(value) is int else "$numberDouble": str(value)} if type(value) in (int, float) else value
    )


def _v2_user(post: Post) -> dict:
    profile = {"location": post.user_location, "description": post.user_description, "name": post.user_name}
    return _present({"id": post.user_id, "username": post.user_handle, **profile})


def _v2_place(post: Post) -> dict:
    name, *box = post.place
    return {"id": f"p{post.post_id}", "name": name, "place_type": "city", "geo": {"type": "Feature", "bbox": box}}


def _present(fields: dict) -> dict:
    return {key: value for key, value in fields.items() if value is not None and value != {}}


def v2(post: Post) -> dict:
    point = post.point and {"type": "Point", "coordinates": post.point[::-1]}
    return _present(
        {
            "id": post.post_id,
            "edit_history_tweet_ids": [post.post_id],
            "author_id": post.user_id,
            "created_at": post.iso,
            "text": post.shown,
            "lang": post.lang,
            "source": post.source,
            "geo": _present({"place_id": post.place and f"p{post.post_id}", "coordinates": point}),
            "entities": {"mentions": [{"username": handle} for _, handle in post.named]} if post.named else None,
            "referenced_tweets": post.retweeted and [{"type": "retweeted", "id": f"r{post.post_id}"}],
        }
    )


def v2_page(posts: list[Post]) -> dict:
    users = {own[0]: {"id": own[0], "username": own[1]} for post in posts for own in post.named}
    users |= {post.user_id: _v2_user(post) for post in posts}
    inner = [
        {"id": f"r{own.post_id}", "author_id": own.retweeted[0], "text": own.text} for own in posts if own.retweeted
    ]
    includes = {
        "users": list(users.values()),
        "places": [_v2_place(own) for own in posts if own.place],
        "tweets": inner,
    }
    return {"data": [v2(post) for post in posts], "includes": includes, "meta": {"result_count": len(posts)}}


def v2_streamed(post: Post) -> dict:
    return {"data": v2(post), "includes": v2_page([post])["includes"], "matching_rules": [{"id": 1}]}


def v2_flattened(post: Post) -> dict:
    tweet = v2(post) | {"author": _v2_user(post)}
    if post.place:
        tweet["geo"] |= _v2_place(post)
    if post.named:
        tweet["entities"] = {"mentions": [{"id": own[0], "username": own[1]} for own in post.named]}
    if own := post.retweeted:
        tweet["referenced_tweets"][0] |= {"author_id": own[0], "author": {"id": own[0], "username": own[1]}}
    return tweet


def twarc_row(post: Post) -> dict:
    cells = {
        "id": post.post_id,
        "conversation_id": post.post_id,
        "referenced_tweets.retweeted.id": post.retweeted and "1",
        "author_id": post.user_id,
        "retweeted_user_id": post.retweeted and post.retweeted[0],
        "retweeted_username": post.retweeted and post.retweeted[1],
        "created_at": post.iso,
        "text": html.escape(post.text, quote=False),
        "lang": post.lang,
        "source": post.source,
        "edit_history_tweet_ids": json.dumps([post.post_id]),
        **{
            f"author.{name}": _v2_user(post).get(name) for name in ("id", "username", "name", "description", "location")
        },
        "geo.coordinates.coordinates": post.point and json.dumps(post.point[::-1]),
        "geo.geo.bbox": post.place and json.dumps(post.place[1:]),
        "geo.name": post.place and post.place[0],
        "geo.place_type": post.place and "city",
    }
    return {name: cell and cell.replace("\n", r"\n") for name, cell in cells.items()}


def gnip(post: Post) -> dict:
    def actor(account: Account) -> dict:
        return {"objectType": "person", "id": f"id:twitter.com:{account[0]}", "preferredUsername": account[1]}

    profile = {
        "displayName": post.user_name,
        "summary": post.user_description,
        "location": {"objectType": "place", "displayName": post.user_location} if post.user_location else None,
        "twitterTimeZone": post.user_timezone,
        "utcOffset": None if post.user_utc_offset is None else str(post.user_utc_offset),
    }
    return {
        "id": f"tag:search.twitter.com,2005:{post.post_id}",
        "verb": "share" if post.retweeted else "post",
        "actor": actor((post.user_id, post.user_handle)) | profile,
        "postedTime": post.iso,
        "generator": {"displayName": post.source},
        "body": post.shown,
        "object": {"actor": actor(post.retweeted), "body": post.text} if post.retweeted else {"objectType": "note"},
        "location": post.place and {"name": post.place[0], "twitter_place_type": "city", "geo": post.polygon},
        "geo": post.point and {"type": "Point", "coordinates": post.point},
        "twitter_entities": v1(post)["entities"],
        "twitter_lang": post.lang,
    }


def mastodon(post: Post) -> dict:
    def paragraphs(text: str) -> str:
        return "<p>" + html.escape(text).replace("\n\n", "</p><p>").replace("\n", "<br />") + "</p>"

    fields = [
        {"name": "Pronouns", "value": "they"},
        {"name": "Location", "value": html.escape(post.user_location or "")},
    ]
    account = {"id": post.user_id, "username": post.user_handle, "acct": post.user_handle, "fields": fields}
    return {
        "id": post.post_id,
        "created_at": post.iso,
        "spoiler_text": "",
        "language": post.lang,
        "content": "" if post.retweeted else paragraphs(post.text),
        "reblog": post.retweeted
        and {"content": paragraphs(post.text), "account": {"id": post.retweeted[0], "acct": post.retweeted[1]}},
        "application": post.source and {"name": post.source},
        "account": account | {"display_name": post.user_name or "", "note": paragraphs(post.user_description or "")},
        "mentions": [{"id": own[0], "username": own[1], "acct": own[1]} for own in post.mentions],
    }


def _bluesky_record(post: Post) -> dict:
    facets = [
        {"features": [{"$type": "app.bsky.richtext.facet#mention", "did": f"did:plc:{own[0]}"}]}
        for own in post.mentions
    ]
    text = {"text": post.text.replace("&", "&amp;"), "langs": [post.lang] if post.lang else [], "facets": facets}
    return {"$type": "app.bsky.feed.post", "createdAt": post.iso, **text}


def bluesky(post: Post) -> dict:
    did = f"did:plc:{post.user_id}"
    author = {
        "did": did,
        "handle": post.user_handle,
        "displayName": post.user_name,
        "description": post.user_description,
    }
    return {"uri": f"at://{did}/app.bsky.feed.post/{post.post_id}", "author": author, "record": _bluesky_record(post)}


def jetstream(post: Post) -> dict:
    commit = {
        "operation": "create",
        "collection": "app.bsky.feed.post",
        "rkey": post.post_id,
        "record": _bluesky_record(post),
    }
    return {"did": f"did:plc:{post.user_id}", "time_us": 1725911162329308, "kind": "commit", "commit": commit}


def personal_tweet(post: Post) -> dict:
    """It has no author, and its numbers are strings."""
    tweet = {key: value for key, value in v1(post).items() if key not in ("user", "text", "retweeted_status")}
    return {
        "tweet": _present(json.loads(json.dumps(tweet), parse_int=str, parse_float=str)) | {"full_text": post.shown}
    }


def script(name: str, records) -> bytes:
    return f"window.YTD.{name}.part0 = ".encode() + indented(list(records))


def row(post: Post) -> dict:
    fields = {
        name: value for name, value in vars(post).items() if name.startswith("user_") or name in ("lang", "source")
    }
    geotag = dict(zip(("lat", "lon"), post.centre, strict=True)) | {"region": post.place and post.place[0]}
    return {"id": post.post_id, "created_at": post.iso, "text": post.shown, **fields, **geotag}


def delimited(rows: list[dict], delimiter: str = ",") -> bytes:
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows([rows[0], *map(dict.values, rows)])
    return stream.getvalue().encode()


def _binary(write: Callable, posts: list[Post]) -> bytes:
    write(pl.DataFrame(map(row, posts), infer_schema_length=None), stream := io.BytesIO())
    return stream.getvalue()


def research(posts: list[Post]) -> bytes:
    users: dict[str, list[Post]] = {}
    for post in posts:
        users.setdefault(post.user_id, []).append(post)
    texts = {user: " ||| ".join(" ".join(post.shown.split()) for post in own) for user, own in users.items()}
    return "".join(f"{user}\t40.5\t-74\t{text}\n" for user, text in texts.items()).encode()


def tar(members: dict[str, bytes]) -> bytes:
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as bundle:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            bundle.addfile(header, io.BytesIO(content))
    return stream.getvalue()


def zipped(members: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, content in members.items():
            bundle.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def _minutes(posts: list[Post], suffix: str) -> dict[str, bytes]:
    pages = enumerate(in_pages(posts, min(len(posts) // 3 + 1, 4000)))
    return {f"2020/02/01/{at:02}.json{suffix}": COMPRESSIONS[suffix](lines(map(v1, own))) for at, own in pages}


@dataclass(frozen=True)
class Writer:
    write: Callable[[list[Post]], bytes]
    lacks: tuple[str, ...] = ()  # the fields of a Post that it does not carry


_ZONE, _GEOTAG = ("user_timezone", "user_utc_offset"), ("point", "place")
_PROFILE = "user_location", "user_description", "user_name", *_ZONE
_BLUESKY = "source", "user_location", "retweeted", *_ZONE, *_GEOTAG
WRITERS = {
    "v1.1": Writer(lambda posts: lines(map(v1, posts))),
    "v1.1, MongoDB": Writer(lambda posts: lines({"_id": {"$oid": "5e"}, **mongo(v1(own))} for own in posts)),
    "v1.1, array": Writer(lambda posts: json.dumps(list(map(v1, posts))).encode()),
    "v1.1, indented": Writer(lambda posts: b"\n".join(indented(v1(own)) for own in posts)),
    "v1.1, search pages": Writer(lambda posts: lines({"statuses": list(map(v1, own))} for own in in_pages(posts, 100))),
    "tar of bz2": Writer(lambda posts: tar(_minutes(posts, ".bz2"))),
    "zip": Writer(lambda posts: zipped(_minutes(posts, ""))),
    "v2 pages": Writer(lambda posts: lines(map(v2_page, in_pages(posts, 100))), _ZONE),
    "v2 stream": Writer(lambda posts: lines(map(v2_streamed, posts)), _ZONE),
    "v2 flattened": Writer(lambda posts: lines(map(v2_flattened, posts)), _ZONE),
    "twarc-csv": Writer(lambda posts: delimited(list(map(twarc_row, posts))), _ZONE),
    "GNIP": Writer(lambda posts: lines(map(gnip, posts))),
    "tweets.js": Writer(
        lambda posts: script("tweets", map(personal_tweet, posts)), ("user_id", "user_handle", *_PROFILE)
    ),
    "Mastodon": Writer(lambda posts: lines(map(mastodon, posts)), (*_ZONE, *_GEOTAG)),
    "Bluesky": Writer(lambda posts: lines(map(bluesky, posts)), _BLUESKY),
    "Bluesky feed": Writer(lambda posts: indented({"feed": [{"post": bluesky(own)} for own in posts]}), _BLUESKY),
    "Jetstream": Writer(lambda posts: lines(map(jetstream, posts)), (*_BLUESKY, *_PROFILE, "user_handle")),
    "CSV": Writer(lambda posts: delimited(list(map(row, posts)))),
    "TSV": Writer(lambda posts: delimited(list(map(row, posts)), "\t")),
    "JSON Lines table": Writer(lambda posts: lines(map(row, posts))),
    "JSON array table": Writer(lambda posts: json.dumps(list(map(row, posts))).encode()),
    "Parquet": Writer(lambda posts: _binary(pl.DataFrame.write_parquet, posts)),
    "xlsx": Writer(lambda posts: _binary(pl.DataFrame.write_excel, posts)),
}
