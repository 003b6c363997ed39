"""Decode JSON a line at a time, so that a broken line costs only itself."""

import json
import math
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, TypeVar

import msgspec
import numpy as np

from geo_ray.posts.tally import NOT_UTF8, Tally

Record = TypeVar("Record")
_MONGO_WRAPPERS = {"$numberLong": int, "$numberInt": int, "$numberDouble": float, "$oid": str, "$date": None}


def decode_lines(lines: Iterable[bytes], kind: type[Record], tally: Tally) -> Iterator[tuple[int, Record, bytes]]:
    decode = msgspec.json.Decoder(kind).decode
    for number, line in enumerate(lines, 1):
        try:
            yield number, decode(line), line
        except (ValueError, RecursionError):
            if line.strip() and (record := _decode_leniently(number, line, kind, tally)) is not None:
                yield number, record, line


def sample_records(head: bytes) -> list[dict]:
    return [record for _, record, _ in decode_lines(head.split(b"\n", 200)[:200], dict, Tally(""))]


def plain(value: Any) -> Any:
    """Ordinary JSON values, without MongoDB's wrappers, pandas' stand-ins for null, or half an emoji."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    if isinstance(value, dict):
        if len(value) == 1 and (wrapper := next(iter(value))) in _MONGO_WRAPPERS:
            return (_MONGO_WRAPPERS[wrapper] or plain)(value[wrapper])
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(inner) for inner in value]
    if isinstance(value, datetime):
        return value.isoformat() if value == value else None
    if isinstance(value, np.generic):
        return plain(value.item())
    return None if isinstance(value, float) and math.isnan(value) else value


def as_text(value: Any) -> str | None:
    value = plain(value)
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value)


def _decode_leniently(number: int, line: bytes, kind: type[Record], tally: Tally) -> Record | None:
    text = line.decode("utf-8-sig", "replace")
    try:
        record = msgspec.convert(plain(json.loads(text, strict=False)), kind, strict=False)
        line.decode()
    except UnicodeDecodeError:
        tally.reject(number, NOT_UTF8)
    except msgspec.ValidationError as error:
        tally.reject(number, f"not a post ({error})")
    except (ValueError, TypeError, RecursionError):
        tally.reject(number, "not valid JSON")
    else:
        return record
    return None
