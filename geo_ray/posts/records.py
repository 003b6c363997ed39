"""Posts that a program already holds: dicts, a DataFrame or an Arrow table."""

from collections.abc import Iterable
from typing import Any

import msgspec
import polars as pl
import pyarrow as pa

from geo_ray.config import InputConfig
from geo_ray.errors import UsageError
from geo_ray.posts.cleaning import clean
from geo_ray.posts.formats import json_table, table, twitter_v1
from geo_ray.posts.formats.json_lines import plain
from geo_ray.posts.schema import no_posts
from geo_ray.posts.tally import Tally


def read_records(records: Any, config: InputConfig, name: str = "input") -> pl.DataFrame:
    """Tweets or a table's rows. A program is told of a bad record at once; none is set aside."""
    tally = Tally(name)
    posts = [clean(draft, config, tally) for draft in _drafts(records, config, tally)]
    for number, cause in tally.rejected:
        raise UsageError(f"Record {number:,}: {cause}.")
    return pl.concat([no_posts(config.keep), *posts])


def _drafts(records: Any, config: InputConfig, tally: Tally) -> Iterable[pl.DataFrame]:
    if isinstance(records, pa.Table | pl.DataFrame):
        frame = pl.DataFrame(records)
        if not isinstance(frame.schema.get("user"), pl.Struct):
            return [
                table.draft_frame(frame, 1, table.require_columns(frame.columns, config, tally.file), tally.file, tally)
            ]
        records = frame.to_dicts()
    elif hasattr(records, "to_dict"):
        records = records.astype(object).where(records.notna(), None).to_dict("records")
    records = [records] if isinstance(records, dict) else list(records)
    if not all(isinstance(record, dict) for record in records):
        raise UsageError("Give posts as dicts, a DataFrame or an Arrow table. For files, use `geo-ray locate`.")
    if any(map(twitter_v1.is_tweet, records)):
        return twitter_v1.drafts(map(_as_line, records), config, tally)
    return json_table.drafts(enumerate(records, 1), tally.file, config, tally)


def _as_line(record: dict) -> bytes:
    try:
        return msgspec.json.encode(record)
    except (TypeError, ValueError):
        return msgspec.json.encode(plain(record), enc_hook=str)
