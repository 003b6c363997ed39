"""Posts that a program already holds: dicts, a DataFrame or an Arrow table."""

from collections.abc import Iterable
from typing import Any

import polars as pl
import pyarrow as pa

from geo_ray.config import InputConfig
from geo_ray.errors import UsageError
from geo_ray.posts.cleaning import clean
from geo_ray.posts.formats import json_table, service_json
from geo_ray.posts.formats.columns import require_columns
from geo_ray.posts.formats.json_records import SAMPLE_RECORDS, within_limits
from geo_ray.posts.formats.json_values import encode
from geo_ray.posts.formats.table import draft_frame
from geo_ray.posts.limits import TOO_DEEP
from geo_ray.posts.lines import Lines
from geo_ray.posts.schema import no_posts
from geo_ray.posts.splits import BATCH_ROWS
from geo_ray.posts.tally import Tally


def read_records(records: Any, config: InputConfig, name: str = "input") -> pl.DataFrame:
    """A service's posts or a table's rows. A program is told of a bad record at once; none is set aside."""
    tally = Tally(name)
    posts = [clean(draft, config, tally) for draft in _drafts(records, config, tally)]
    for _, number, cause in sorted(tally.rejected):
        raise UsageError(f"Record {number:,}: {cause}.")
    return pl.concat(posts) if posts else no_posts(config.keep)


def _drafts(records: Any, config: InputConfig, tally: Tally) -> Iterable[pl.DataFrame]:
    if isinstance(records, pa.Table | pl.DataFrame):
        frame = pl.DataFrame(records)
        if not service_json.are_from_a_service(frame.head(SAMPLE_RECORDS).to_dicts(), config):
            return [draft_frame(frame, 1, require_columns(frame.columns, config, tally), tally)]
        records = frame.to_dicts()
    elif hasattr(records, "to_dict"):
        records = records.astype(object).where(records.notna(), None).to_dict("records")
    records = [records] if isinstance(records, dict) else list(records)
    if not all(isinstance(record, dict) for record in records):
        raise UsageError("Give posts as dicts, a DataFrame or an Arrow table. For files, use `geo-ray locate`.")
    batches = (_as_lines(records[at : at + BATCH_ROWS], at + 1, tally) for at in range(0, len(records), BATCH_ROWS))
    if not service_json.are_from_a_service(records[:SAMPLE_RECORDS], config):
        return json_table.drafts(batches, config, tally)
    return (draft for batch in batches for draft in service_json.drafts(batch, config, tally))


def _as_lines(records: list[dict], first: int, tally: Tally) -> Lines:
    try:
        return within_limits(Lines.of(list(map(encode, records)), range(first, first + len(records))), tally)
    except RecursionError as error:
        raise UsageError(f"A record is {TOO_DEEP}.") from error
