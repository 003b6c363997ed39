"""Parse JSON records into columns. A format declares the fields that it reads once, as Structs, for both parsers."""

import functools
from collections.abc import Iterator

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.json
from msgspec import inspect

from geo_ray.arrays import kernel
from geo_ray.posts.formats.json_values import as_text, decode_leniently, encode, without_wrappers
from geo_ray.posts.lines import Lines
from geo_ray.posts.splits import HEAD_BYTES

_NEWLINE, _SPACE, _OPEN, _CLOSE = b"\n {}"
# Arrow's parser takes several times this for itself, which should stay in the cache.
BLOCK_BYTES = 4 << 20


class Fields(msgspec.Struct, gc=False, omit_defaults=True):
    """Those of one JSON object. Each is optional, and any other is passed over."""


class Unread(Fields):
    """An object that matters only for being there."""

    _: bool | None = None  # Arrow's structs need a field


class Text(str):
    """Mostly a string, but any value is taken for its text."""


class Digits(str):
    """The same, for what is mostly a whole number."""


def parse_columns(records: Lines, kind: type[Fields]) -> tuple[pl.DataFrame, dict[int, str]]:
    """A row for each record that fits `kind`, with its position as `position`; and why the others do not, if known."""
    head = records.as_bytes().values[:HEAD_BYTES].tobytes()
    if (table := _parse_at_once(without_wrappers(records, head), kind)) is not None:
        return table.with_row_index("position"), {}
    misfits: dict[int, str] = {}
    fitting = dict(_parse_singly(without_wrappers(records), kind, misfits))
    values = msgspec.to_builtins(list(fitting.values()), enc_hook=str)
    table = pl.DataFrame(pa.Table.from_struct_array(pa.array(values, pa.struct(_schema(kind, pa.large_string())))))
    return table.with_columns(position=pl.Series(list(fitting), dtype=pl.UInt32)), misfits


def arrow_table(data: bytes | np.ndarray, kind: type[Fields]) -> pa.Table:
    # Arrow cuts blocks only where a line ends, and records that were not read from lines have no such ends.
    size = BLOCK_BYTES if _NEWLINE in bytes(data[:HEAD_BYTES]) else len(data) + 1
    blocks = pyarrow.json.ReadOptions(use_threads=False, block_size=size)
    wanted = pyarrow.json.ParseOptions(_schema(kind, pa.int64()), unexpected_field_behavior="ignore")
    return pyarrow.json.read_json(pa.BufferReader(data), blocks, wanted)


def _parse_at_once(records: Lines, kind: type[Fields]) -> pl.DataFrame | None:
    """Without the GIL, but one record that is bad, or over a megabyte, fails them all."""
    offsets, data = records.as_bytes()
    # Arrow takes no notice of where lines end. With these two tests, each has given exactly one row.
    if not _are_braced(offsets, data):
        return None
    try:
        table = arrow_table(data, kind)
        table.validate(full=True)
    except pa.ArrowException:
        return None
    return pl.DataFrame(table.combine_chunks()) if len(table) == len(records) else None


def _parse_singly(records: Lines, kind: type[Fields], misfits: dict[int, str]) -> Iterator[tuple[int, Fields]]:
    decode = msgspec.json.Decoder(kind, strict=False, dec_hook=lambda own, value: own(as_text(value))).decode
    for at, text in enumerate(records.texts.to_pylist()):
        try:
            try:
                yield at, decode(text)
            except (msgspec.DecodeError, UnicodeError):
                yield at, decode(encode(decode_leniently(text)))
        except msgspec.ValidationError as error:
            misfits[at] = str(error)
        except ValueError:
            continue


@functools.cache
def _schema(kind: type[Fields], digits: pa.DataType) -> pa.Schema:
    def arrow_type(own: inspect.Type) -> pa.DataType:
        match own:
            case inspect.UnionType(types=[inner, inspect.NoneType()]):
                return arrow_type(inner)
            case inspect.StructType():
                return pa.struct({field.encode_name: arrow_type(field.type) for field in own.fields})
            case inspect.ListType():
                return pa.list_(arrow_type(own.item_type))
            case inspect.CustomType() if own.cls is Digits:
                return digits
            case inspect.FloatType():
                return pa.float64()
            case inspect.BoolType():
                return pa.bool_()
        return pa.large_string()

    return pa.schema(arrow_type(inspect.type_info(kind)))


@kernel
def _are_braced(offsets: np.ndarray, data: np.ndarray) -> bool:
    """No line is blank."""
    for line in range(len(offsets) - 1):
        first, last = offsets[line], offsets[line + 1] - 1
        while data[first] <= _SPACE:
            first += 1
        while data[last] <= _SPACE:
            last -= 1
        if data[first] != _OPEN or data[last] != _CLOSE:
            return False
    return True
