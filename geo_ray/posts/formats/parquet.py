"""A plain table as Parquet."""

from collections.abc import Iterator

import polars as pl
import pyarrow as pa

from geo_ray.config import InputConfig
from geo_ray.errors import UsageError
from geo_ray.posts.formats.columns import require_columns
from geo_ray.posts.formats.table import draft_frame
from geo_ray.posts.splits import BATCH_ROWS, DAMAGE, Split, decompressed
from geo_ray.posts.tally import Tally


def recognises(head: bytes, config: InputConfig) -> bool:
    return head.startswith(b"PAR1")


def read(split: Split, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    from pyarrow.parquet import ParquetFile

    try:
        with decompressed(split.file) as stream:
            file = ParquetFile(stream)
            header = file.schema_arrow.names
            names = {ours: header[at] for ours, at in require_columns(header, config, tally).items()}
            for batch in file.iter_batches(BATCH_ROWS, columns=list(set(names.values()))):
                columns = {ours: batch.schema.names.index(name) for ours, name in names.items()}
                yield draft_frame(pl.DataFrame(batch), tally.lines + 1, columns, tally)
                tally.lines += len(batch)
    except (pa.ArrowException, UnicodeError, EOFError, *DAMAGE) as error:
        raise UsageError(f"{split.name} is a damaged Parquet file: {error}") from error
