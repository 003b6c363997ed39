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

from geo_ray.posts.lines import Lines
from geo_ray.posts.tally import NOT_UTF8, Tally

# None of these can match inside a string, whose quotes would be escaped.
_MONGO_WRAPPERS = {
    b'"$number': (r'\{\s*"\$number\w+"\s*:\s*"([-+.\w]+)"\s*\}', r"\1"),
    b'"$date"': (r'\{\s*"\$(?:date|oid)"\s*:\s*"?([^"{}]*?)"?\s*\}', r'"\1"'),
}
_decode = msgspec.json.Decoder().decode


def without_wrappers(records: Lines, going_by: bytes | None = None) -> Lines:
    """Plain values in place of MongoDB's: of every kind, or of those that a sample shows."""
    for mark, (pattern, value) in _MONGO_WRAPPERS.items():
        if going_by is None or mark in going_by:
            records = replace(records, texts=pc.replace_substring_regex(records.texts, pattern, value))
    return records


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
