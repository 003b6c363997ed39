"""Posts in JSON as a service gave them. Each record's dialect is told from the record, so a file may mix them."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from geo_ray.config import InputConfig
from geo_ray.posts.formats import bluesky, gnip, mastodon, personal_archive, stream_notices, twitter_v1, twitter_v2
from geo_ray.posts.formats.columns import plain_header
from geo_ray.posts.formats.dialect import Dialect, has_object
from geo_ray.posts.formats.edits import with_earlier_versions_deleted
from geo_ray.posts.formats.json_columns import parse_columns
from geo_ray.posts.formats.json_records import is_in_lines, records_of, sample_records
from geo_ray.posts.formats.json_values import as_text, decode_records, encode, field_at
from geo_ray.posts.geotags import with_best_point
from geo_ray.posts.lines import Lines
from geo_ray.posts.schema import GEOTAG, KEPT, STATED, TABLE_COLUMNS, Kind, completed
from geo_ray.posts.splits import Split
from geo_ray.posts.tally import Tally

# In the order that they are tried.
DIALECTS = (
    twitter_v1.TWEETS,
    gnip.ACTIVITIES,
    mastodon.STATUSES,
    bluesky.POSTS,
    bluesky.EVENTS,
    personal_archive.ENTRIES,
    twitter_v2.FLATTENED,
    twitter_v2.PAGES,
    twitter_v2.STREAM,
    stream_notices.NOTICES,
)
# What responses wrap their posts in.
ENVELOPES = "statuses", "results", "tweets", "data", "posts", "feed", "records", "thread", "parent", "post", "replies"
AUTHORS = "user", "author", "actor", "account"
USUAL_POST_BYTES, SAMPLE_BYTES = 5000, 1 << 14
# Our columns that no service has at the top of a post.
_OF_A_TABLE = *(name for name in TABLE_COLUMNS if name.startswith("user_")), *GEOTAG, "latitude"


def recognises(head: bytes, config: InputConfig) -> bool:
    return are_from_a_service(sample_records(head), config)


def are_from_a_service(sample: list[dict], config: InputConfig) -> bool:
    headers = set(map(plain_header, (*_OF_A_TABLE, *config.columns.values())))

    def is_a_row(record: dict) -> bool:
        return not has_object(record, *AUTHORS) and any(plain_header(str(key)) in headers for key in record)

    return any(dialect for record in sample if not is_a_row(record) for dialect, _ in _opened(record))


def posts_in(head: bytes) -> int:
    return max(head.count(b"\n") * is_in_lines(head), len(head) // USUAL_POST_BYTES)


def read(split: Split, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    owner = personal_archive.owner_of(split, config)
    for records in records_of(split, config.encoding, tally):
        for draft in drafts(records, config, tally):
            yield draft.with_columns(pl.col(name).fill_null(own) for name, own in owner.items() if own)


def drafts(records: Lines, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    """All at once in the dialect that the first few show. Those that it leaves are then sorted singly."""
    start = records.first(int(np.searchsorted(records.as_bytes().offsets, SAMPLE_BYTES)))
    shown = {_dialect_of(record) for _, record in decode_records(start, Tally(""))}
    found = []
    if usual := next((own for own in DIALECTS if own in shown), None):
        draft, misfits = _parse(usual, records, config, tally)
        found.append(draft)
        records = records.where(np.isin(np.arange(len(records)), list(misfits)))
    for dialect, own in _by_dialect(records, tally).items() if len(records) else ():
        draft, misfits = _parse(dialect, own, config, tally)
        found.append(draft)
        for at, cause in misfits.items():
            tally.reject(int(own.numbers[at]), f"not a post ({cause})")
    if found := [draft for draft in found if len(draft)]:
        yield pl.concat(found).sort("line", maintain_order=True) if found[1:] else found[0]


def _by_dialect(records: Lines, tally: Tally) -> dict[Dialect, Lines]:
    found: dict[Dialect, list[tuple[bytes, int]]] = defaultdict(list)
    for at, record in decode_records(records, tally):
        opened, line = list(_opened(record)), int(records.numbers[at])
        tally.notices += not opened
        for dialect, inner in opened:
            if dialect:
                found[dialect].append((encode(inner), line))
            else:
                tally.reject(line, "not a post in any format that geo-ray reads")
    return {dialect: Lines.of(*zip(*own, strict=True)) for dialect, own in found.items()}


def _dialect_of(record: dict) -> Dialect | None:
    return next((dialect for dialect in DIALECTS if dialect.recognises(record)), None)


def _opened(record: dict) -> Iterator[tuple[Dialect | None, dict]]:
    """The record itself, or those that it wraps."""
    wrapped = [own for key in ENVELOPES if isinstance(own := record.get(key), dict | list)]
    if (dialect := _dialect_of(record)) or not wrapped or record.get("text") is not None:
        yield dialect, record
        return
    for own in wrapped:
        for inner in own if isinstance(own, list) else [own]:
            # A thread marks the place of a post that is gone.
            if isinstance(inner, dict) and not (inner.get("notFound") or inner.get("blocked")):
                yield from _opened(inner)


def _parse(dialect: Dialect, records: Lines, config: InputConfig, tally: Tally) -> tuple[pl.DataFrame, dict[int, str]]:
    """A draft, and why each of the other records is not of this dialect, by its position."""
    parsed, causes = parse_columns(records, dialect.fields)
    parsed = parsed.filter(dialect.claims)
    others = np.setdiff1d(np.arange(len(records)), parsed["position"], assume_unique=True).tolist()
    misfits = {at: causes.get(at, "it has no id, text or author") for at in others}

    columns = pl.DataFrame(schema={"position": pl.UInt32, "kind": pl.Int8, "id": pl.String, "text": pl.String})
    draft = pl.concat([columns, *pl.collect_all(dialect.drafts(parsed.lazy()))], how="diagonal_relaxed")
    draft = draft.with_columns(pl.col("kind").fill_null(Kind.POST), line=records.numbers[draft["position"]])
    is_notice = draft["kind"] >= Kind.DELETION
    tally.notices += len(parsed) - draft["position"].filter(~is_notice).n_unique()
    is_sound = (draft["kind"] != Kind.POST) | (draft["id"].is_not_null() & draft["text"].is_not_null())
    for line in draft["line"].filter(~is_sound):
        tally.reject(line, "a post with no id or no text")
    tally.formats[dialect.name] += int((is_sound & ~is_notice).sum())
    draft = draft.hstack(_kept(draft, records, dialect, config)).filter(is_sound)
    draft = with_best_point(draft, tally) if "gps" in draft else draft
    return completed(with_earlier_versions_deleted(draft) if "versions" in draft else draft), misfits


def _kept(draft: pl.DataFrame, records: Lines, dialect: Dialect, config: InputConfig) -> list[pl.Series]:
    """The fields of --keep that are given by their path in a post."""
    paths = [name for name in config.keep if name not in (*TABLE_COLUMNS, *STATED, "is_retweet")]
    if not paths:
        return []
    whole = dict(decode_records(records, Tally("")))
    posts = [field_at(whole.get(at), [dialect.post_at] if dialect.post_at else []) for at in draft["position"]]
    if "item" in draft:
        posts = [
            field_at(own, [at]) if isinstance(own, list) else own for own, at in zip(posts, draft["item"], strict=True)
        ]
    values = {path: [as_text(field_at(post, path.split("."))) for post in posts] for path in paths}
    return [pl.Series(KEPT + path, own, pl.String) for path, own in values.items()]
