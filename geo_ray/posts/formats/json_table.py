"""A plain table as JSON Lines."""

from collections.abc import Iterable, Iterator
from itertools import islice

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.posts.formats.json_lines import as_text, decode_lines, sample_records
from geo_ray.posts.formats.table import draft_rows, require_columns
from geo_ray.posts.splits import BATCH_ROWS, Split
from geo_ray.posts.tally import Tally

# Posts from other APIs have a `text` too. Read as a table, they would lose their authors unnoticed.
_NESTED_POSTS = "author", "actor", "account", "includes"


def recognises(head: bytes, config: InputConfig) -> bool:
    records = sample_records(head)
    return bool(records) and not any(isinstance(row.get(key), dict) for row in records for key in _NESTED_POSTS)


def read(split: Split, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    decoded = decode_lines(split.lines(config.encoding, tally), dict, tally)
    return drafts(((line, record) for line, record, _ in decoded), split.name, config, tally)


def drafts(records: Iterable[tuple[int, dict]], file: str, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    records = iter(records)
    header: dict[str, None] = {}
    while batch := list(islice(records, BATCH_ROWS)):
        header |= {key: None for _, record in batch for key in record}
        keys = list(header)
        columns = require_columns([str(key) for key in keys], config, file)
        rows = [[as_text(record.get(keys[at])) for at in columns.values()] for _, record in batch]
        yield draft_rows(rows, [line for line, _ in batch], {ours: at for at, ours in enumerate(columns)}, file, tally)
