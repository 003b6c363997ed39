"""A plain table as JSON: an object for each row."""

from collections.abc import Iterable, Iterator

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.posts.formats.columns import require_columns
from geo_ray.posts.formats.dialect import has_object
from geo_ray.posts.formats.json_records import records_of, sample_records
from geo_ray.posts.formats.json_values import as_text, decode_records
from geo_ray.posts.formats.service_json import AUTHORS
from geo_ray.posts.formats.table import draft_cells
from geo_ray.posts.lines import Lines
from geo_ray.posts.splits import Split
from geo_ray.posts.tally import Tally


def recognises(head: bytes, config: InputConfig) -> bool:
    """Posts from other services have a `text` too. Read as a table, they would lose their authors unnoticed."""
    records = sample_records(head)
    return bool(records) and not any(has_object(record, *AUTHORS) for record in records)


def read(split: Split, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    return drafts(records_of(split, config.encoding, tally), config, tally)


def drafts(blocks: Iterable[Lines], config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    header: dict[str, None] = {}
    for block in blocks:
        if not (records := dict(decode_records(block, tally))):
            continue
        header |= {key: None for keys in dict.fromkeys(map(tuple, records.values())) for key in keys}
        keys, sound = list(header), list(records)
        columns = require_columns(keys, config, tally)
        cells = {ours: [as_text(record.get(keys[at])) for record in records.values()] for ours, at in columns.items()}
        table = pl.DataFrame(cells, dict.fromkeys(cells, pl.String))
        yield draft_cells(table.with_columns(line=block.numbers[sound], row=block.rows[sound]), tally)
