"""JSON a record at a time, for what Arrow's parser refuses: there, a broken record costs only itself."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

import msgspec
import numpy as np
import pyarrow.compute as pc

from geo_ray.arrays import kernel, positions_of
from geo_ray.posts.lines import Lines, cut_at
from geo_ray.posts.tally import NOT_UTF8, Tally

# It cannot match inside a string, whose quotes would be escaped.
_MONGO_DATE = r'\{\s*"\$(?:date|oid)"\s*:\s*"?([^"{}]*?)"?\s*\}'
_MONGO_NUMBER = tuple(b'"$number')
_SPACE, _QUOTE, _OPEN, _CLOSE = b' "{}'
_decode = msgspec.json.Decoder().decode


def without_wrappers(records: Lines, going_by: bytes | None = None) -> Lines:
    """Plain values in place of MongoDB's: of every kind, or of those that a sample shows."""
    if going_by is None or bytes(_MONGO_NUMBER) in going_by:
        bounds, data = records.as_bytes()
        records = replace(records, texts=cut_at(_with_bare_numbers(data, positions_of(data, ord("$"))), bounds))
    if going_by is None or b'"$date"' in going_by:
        records = replace(records, texts=pc.replace_substring_regex(records.texts, _MONGO_DATE, r'"\1"'))
    return records


@kernel
def _with_bare_numbers(data: np.ndarray, dollars: np.ndarray) -> np.ndarray:
    """Spaces in place of all but the 7 of `{"$numberLong": "7"}`. A regular expression took half as long as parsing."""
    bare = data.copy()

    def next_of(byte: int, at: int) -> int:
        while at < len(data) - 1 and data[at] != byte:
            at += 1
        return at

    def beside(at: int, step: int) -> int:
        at += step
        while 0 < at < len(data) - 1 and data[at] <= _SPACE:
            at += step
        return at

    for dollar in dollars:
        is_number = 1 < dollar < len(data) - len(_MONGO_NUMBER)
        for letter in range(len(_MONGO_NUMBER)):
            is_number = is_number and data[dollar - 1 + letter] == _MONGO_NUMBER[letter]
        if is_number:
            opening = min(beside(beside(next_of(_QUOTE, dollar), 1), 1), len(data) - 2)
            closing = min(next_of(_QUOTE, opening + 1), len(data) - 2)
            start, end = beside(dollar - 1, -1), beside(closing, 1)
            if (data[start], data[opening], data[closing], data[end]) == (_OPEN, _QUOTE, _QUOTE, _CLOSE):
                bare[start : opening + 1], bare[closing : end + 1] = _SPACE, _SPACE
    return bare


def decode_records(records: Lines, tally: Tally) -> Iterator[tuple[int, dict]]:
    """Each sound one, with its position among them."""
    for at, (line, text) in enumerate(without_wrappers(records).numbered()):
        try:
            record = decode_leniently(text)
        except UnicodeDecodeError:
            tally.reject(line, NOT_UTF8)
        except ValueError:
            tally.reject(line, "not valid JSON")
        else:
            if isinstance(record, dict):
                yield at, record
            else:
                tally.reject(line, "not a JSON object")


def decode_leniently(text: bytes) -> Any:
    """Half an emoji, NaN, a raw tab and a byte-order mark are no JSON, but tools write them."""
    try:
        return _decode(text)
    except ValueError:
        record = plain(json.loads(text.decode("utf-8-sig", "replace"), strict=False))
    text.decode()
    return record


def encode(record: Any) -> bytes:
    try:
        return msgspec.json.encode(record)
    except (TypeError, ValueError):
        return msgspec.json.encode(plain(record), enc_hook=str)


def plain(value: Any) -> Any:
    """Ordinary JSON values, without pandas' stand-ins for null, or half an emoji."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    if isinstance(value, dict):
        return {plain(str(key)): plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(inner) for inner in value]
    if isinstance(value, datetime):
        return value.isoformat() if value == value else None
    if isinstance(value, np.generic):
        return plain(value.item())
    return None if isinstance(value, float) and math.isnan(value) else value


def as_text(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list | bool) else str(value)


def field_at(value: Any, path: list[Any]) -> Any:
    for key in path:
        if isinstance(value, dict):
            value = value.get(key)
        elif not (isinstance(value, list) and isinstance(key, int)):
            return None
        else:
            value = value[key]
    return value
