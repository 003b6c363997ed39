"""A small table that is given beside an archive, in any format that posts come in. A doubtful row is an error."""

import polars as pl

from geo_ray.config import InputConfig, RuntimeConfig
from geo_ray.errors import UsageError
from geo_ray.posts.archive import open_archive
from geo_ray.posts.cleaning import refuse_rounded_ids
from geo_ray.posts.formats import FORMATS
from geo_ray.posts.schema import KEPT
from geo_ray.posts.tally import Tally
from geo_ray.progress import log


def read_side_table(path: str, config: InputConfig, one_row: str, rows: str) -> pl.DataFrame:
    """A draft's columns, `source` (the file and line), and each KEPT column among the synonyms, without its prefix."""
    parts, further = [], sorted({name for name in config.synonyms.values() if name.startswith(KEPT)})
    for split in open_archive([path], config, RuntimeConfig().split_bytes << 20).splits:
        tally = Tally(split.name)
        for draft in FORMATS[split.format].read(split, config, tally):
            refuse_rounded_ids(draft, split.name)
            cells = {name: pl.col(name).str.strip_chars().replace("", None) for name in further if name in draft}
            own = {name.removeprefix(KEPT): cells.get(name, pl.lit(None, pl.String)) for name in further}
            source = pl.format("{}, line {}", pl.lit(split.name), "line")
            parts.append(draft.with_columns(**own, source=source).drop(cells))
        for line, _ in tally.rejected:
            raise UsageError(f"{split.name}, line {line:,}: not {one_row}, in the columns of the header.")
        if tally.bad_points:
            log.warning(
                f"{split.name}: in {tally.bad_points:,} rows `lat` and `lon` are not both numbers, and are unused."
            )
        if tally.damage:
            raise UsageError(f"{split.name} {tally.damage}")
    if not sum(map(len, parts)):
        raise UsageError(f"{path} lists no {rows}.")
    return pl.concat(parts)


def plain_spaces(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace_all(r"\s+", " ")


def describe_rows(rows: pl.DataFrame, fault: str) -> str:
    return f"{rows['source'][0]}: {fault}." + (f" The same goes for {len(rows) - 1:,} more." if len(rows) > 1 else "")


def refuse_rows(rows: pl.DataFrame, fault: str) -> None:
    if len(rows):
        raise UsageError(describe_rows(rows, fault))
