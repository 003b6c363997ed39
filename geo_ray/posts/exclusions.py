"""--exclude: the posts and the users that are to be forgotten."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.errors import UsageError
from geo_ray.posts.cleaning import refuse_rounded_ids, whole_ids
from geo_ray.posts.contacts import account_of
from geo_ray.posts.formats.columns import HEADER_WITHIN_ROWS, plain_header
from geo_ray.posts.schema import AUTHOR
from geo_ray.posts.splits import DAMAGE, decompressed, is_utf8
from geo_ray.posts.tally import wrong_encoding
from geo_ray.storage import Location
from geo_ray.text.hashing import hash_exactly

POST, USER, HANDLE = "key.post", "key.user", "key.handle"
ANYTHING = POST, USER, HANDLE
# What the cells under each header may name.
_HEADERS = {
    "id": ANYTHING,
    **dict.fromkeys(["post", "postid", "tweet", "tweetid", "statusid"], (POST,)),
    **dict.fromkeys(["user", "userid", "author", "authorid", "account", "accountid"], (USER, HANDLE)),
    **dict.fromkeys(["handle", "userhandle", "screenname", "username"], (HANDLE,)),
}
_SEPARATORS = "\t;,|"
# A comma in 1,23E+18 is a decimal one.
_BETWEEN_IDS = re.compile(rf"[{_SEPARATORS}](?!\d+E\+)|(?<=\d) +(?=\d)")
_SCHEMA = {"kind": pl.String, "hash": pl.UInt64}


@dataclass(frozen=True, eq=False)
class Exclusions:
    hashes: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_SCHEMA))  # distinct, and in order
    count: int = 0

    def of(self, kind: str) -> pl.Series:
        return self.hashes.filter(kind=kind)["hash"].implode()

    def covers(self, keys: pl.DataFrame) -> pl.Series:
        """Which of the rows of `keys_of` are to go."""
        return keys.select(pl.any_horizontal(pl.col(kind).is_in(self.of(kind)) for kind in ANYTHING)).to_series()

    def includes(self, other: "Exclusions") -> bool:
        return other.hashes.join(self.hashes, list(_SCHEMA), "anti").is_empty()

    def without(self, posts: pl.DataFrame) -> pl.DataFrame:
        return posts.filter(~self.covers(keys_of(posts))) if self.count else posts


def keys_of(posts: pl.DataFrame) -> pl.DataFrame:
    """Hashes of each post's id, author and handle."""
    users = hash_exactly(posts.select(AUTHOR).to_series())
    return pl.DataFrame({POST: hash_exactly(posts["post_id"]), USER: users, HANDLE: account_of(posts["user_handle"])})


def read_exclusions(config: InputConfig) -> Exclusions:
    if not config.exclude:
        return Exclusions()
    schema: Any = {"line": pl.Int64, "id": pl.String, "kind": pl.List(pl.String)}
    cells = pl.DataFrame(list(_cells(_lines(config.exclude, config.encoding))), schema, orient="row")
    refuse_rounded_ids(cells.with_columns(user_id="id"), config.exclude)
    ids = pl.col("id").str.replace(r"^https?://(?:twitter|x)\.com/(?:\w+/status/)?(\w+).*", "${1}")
    cells = cells.select(whole_ids(ids), "kind").explode("kind").drop_nulls()
    as_handle, as_id = account_of(cells["id"]), pl.Series(hash_exactly(cells["id"]))
    hashes = cells.select("kind", hash=pl.when(kind=HANDLE).then(as_handle).otherwise(as_id))
    return Exclusions(hashes.unique().sort(pl.all()), cells["id"].n_unique())


def _lines(path: str, encoding: str) -> list[str]:
    try:
        with decompressed(Location.of(path)) as stream:
            content = stream.read()
        if content.startswith((b"PK\x03\x04", b"PAR1")) or content.lstrip()[:1] in (b"{", b"["):
            raise UsageError(f"{path} must have one id on each line, or be a CSV.")
        text = content.decode("utf-8-sig" if is_utf8(encoding) else encoding)
    except UnicodeError as error:
        raise wrong_encoding(path) from error
    except (EOFError, *DAMAGE) as error:
        raise UsageError(f"{path} is damaged: {error}") from error
    if "\0" in text:
        raise wrong_encoding(path)
    return [re.sub(r"(^|\s)#.*", "", line) for line in text.splitlines()]


def _cells(lines: list[str]) -> Iterator[tuple[int, str, tuple[str, ...]]]:
    """Each id with its line and its kinds. Under a header, other columns, such as a reason, are passed over."""
    kinds: list[tuple[str, ...]] = []
    separator = ","
    for number, line in enumerate(lines, 1):
        if not kinds and number <= HEADER_WITHIN_ROWS and not re.search(r"\d{3}", line):
            separator = max(_SEPARATORS, key=line.count)
            names = (re.sub("(str|s)$", "", plain_header(cell)) for cell in line.split(separator))
            if any(named := [_HEADERS.get(name, ()) for name in names]):
                kinds = named
                continue
        if len(kinds) > 1:
            # A line at a time, so that a stray quote cannot swallow the ids after it.
            cells = zip(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []), kinds, strict=False)
        else:
            cells = zip(_BETWEEN_IDS.split(line), repeat(kinds[0] if kinds else ANYTHING))
        yield from ((number, bare, own) for cell, own in cells if (bare := cell.strip().strip("='\"")).strip("@"))
