"""CSV as programs write it, a block at a time through Arrow. Anything doubtful is left to the lenient reader."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from geo_ray.posts.lines import Lines, cut_at


def parse_strictly(
    lines: Lines, separator: str, width: int, wanted: Collection[int]
) -> tuple[pl.DataFrame, int] | None:
    """`line` and the wanted columns, by number, and how many lines they took: the last row may go on past them."""
    is_between_rows = lines.counts_of('"').cumsum() % 2 == 0
    taken = lines.first(int(np.flatnonzero(is_between_rows).max(initial=-1)) + 1)
    data = taken.as_bytes().values
    # Arrow would pass over a stray quote.
    cell = rf'(?:"(?:[^"]|"")*"|[^"\r\n{re.escape(separator)}]*)'
    whole = cut_at(data, np.array([0, len(data)]))
    if not pc.match_substring_regex(whole, rf"\A(?:{cell}(?:[{re.escape(separator)}\n]|\r\n))*{cell}\z")[0].as_py():
        return None
    names = [str(at) for at in wanted]
    try:
        whole.cast(pa.large_string())
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=[str(at) for at in range(width)]
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), include_columns=names),
        )
    except pa.ArrowException:
        return None
    is_empty = pc.is_in(taken.texts, pa.array([b"\n", b"\r\n"])).to_numpy(zero_copy_only=False)
    starts = taken.numbers[np.concatenate([[True], is_between_rows])[: len(taken)] & ~is_empty]
    return (pl.DataFrame(table).with_columns(line=starts), len(taken)) if len(starts) == len(table) else None
