"""Read SHINRA's categorisation of Wikipedia's pages into Extended Named Entity classes (version 9)."""

import re

import msgspec
import polars as pl

from geo_ray.errors import UsageError
from geo_ray.posts.splits import Split
from geo_ray.posts.tally import Tally
from geo_ray.storage import Location

# Those that Yamamoto and Inui count as geographic, the most telling first.
CLASSES = {"1.5": "location", "1.6": "facility", "1.8": "event", "1.4": "organisation"}
OTHER_CLASS = "other"
# Releases nest the labels in different ways.
_LABEL = re.compile(rb'"ENE(?:_id)?"\s*:\s*"(\d+(?:\.\d+)?)')


class _Page(msgspec.Struct):
    title: str
    ENEs: msgspec.Raw


def read_classes(path: str) -> pl.DataFrame:
    """`title` and `kind`."""
    kinds, tally, decoder = {}, Tally(path), msgspec.json.Decoder(_Page)
    for number, line in enumerate(Split(Location.of(path), path, "SHINRA").lines("utf-8", tally), 1):
        if not line.strip():
            continue
        try:
            page = decoder.decode(line)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise UsageError(f"{path}, line {number:,}: not a page's `title` and `ENEs` ({error}).") from error
        labels = [label.decode() for label in _LABEL.findall(bytes(page.ENEs))]
        kinds[page.title] = next((kind for label, kind in CLASSES.items() if label in labels), OTHER_CLASS)
    if tally.damage or not kinds:
        raise UsageError(f"{path} {tally.damage or 'lists no pages.'}")
    return pl.DataFrame({"title": list(kinds), "kind": list(kinds.values())})
