"""The format of GeoText and TwitterUS: a line for each user, as `user TAB lat TAB lon TAB post ||| post`."""

import re
from collections.abc import Iterator
from itertools import islice

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.posts.contacts import written_mentions
from geo_ray.posts.formats.dialect import each
from geo_ray.posts.formats.table import draft_cells
from geo_ray.posts.splits import BATCH_ROWS, Split
from geo_ray.posts.tally import Tally

BETWEEN = b" ||| "
_NUMBER = rb" *(?:[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)? *"
_USER = re.compile(rb" *(\S+) *\t(%b)\t(%b)\t(.*)" % (_NUMBER, _NUMBER), re.DOTALL)
# Old Macs end lines with a lone carriage return, which a post may hold too.
_NEXT_USER = re.compile(rb"\r(?=\S+\t%b\t%b\t)" % (_NUMBER, _NUMBER))
_COLUMNS = {"line": pl.Int64, **dict.fromkeys(["id", "user_id", "lat", "lon", "text"], pl.String)}


def recognises(head: bytes, config: InputConfig) -> bool:
    """A table's title row has empty cells too, so the first line must have a point or several posts."""
    first = head.lstrip().partition(b"\n")[0]
    user = _USER.match(first)
    return BETWEEN in first if not user else bool(user[2].strip() and user[3].strip()) or BETWEEN in user[4]


def read(split: Split, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    posts = _posts(split.lines(config.encoding, tally), tally)
    while batch := list(islice(posts, BATCH_ROWS)):
        draft = draft_cells(pl.DataFrame(batch, _COLUMNS, orient="row"), tally)
        # These retweets were typed by hand, among friends, so all whom they mention count.
        is_retweet = pl.col("text").str.starts_with("RT @")
        everyone = each(written_mentions(pl.col("text")), lambda handle: "=" + handle)
        yield draft.with_columns(lists_mentions=is_retweet, mentioned=pl.when(is_retweet).then(everyone))


def posts_in(head: bytes) -> int:
    return head.count(b"\n") + head.count(BETWEEN)


def _posts(lines: Iterator[bytes], tally: Tally) -> Iterator[tuple]:
    for number, line in enumerate((line for block in lines for line in _NEXT_USER.split(block)), 1):
        if found := _USER.match(line):
            user, lat, lon = map(_decode, found.groups()[:3])
            for position, text in enumerate(found[4].split(BETWEEN), 1):
                yield number, f"{user}:{position}", user, lat, lon, _decode(text)
        elif line.strip():
            tally.reject(number, "not a user, a latitude, a longitude and posts, between tabs")


def _decode(text: bytes) -> str:
    """The format is Latin-1 by convention, but the published files mix UTF-8 into it."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")
