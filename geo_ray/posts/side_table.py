"""A small table that is given beside an archive, in any format that posts come in. A doubtful row is an error."""

import polars as pl

from geo_ray.config import InputConfig, RuntimeConfig
from geo_ray.errors import UsageError
from geo_ray.posts.archive import open_archive, read_drafts
from geo_ray.posts.cleaning import refuse_rounded_ids
from geo_ray.posts.schema import KEPT
from geo_ray.posts.tally import Tally
from geo_ray.progress import log


def read_side_table(path: str, config: InputConfig, one_row: str, rows: str) -> pl.DataFrame:
    """A draft's columns, `source` (the file and line), and each KEPT column among the synonyms, without its prefix."""
    parts: list[pl.DataFrame] = []
    further = sorted({name for name in config.synonyms.values() if name.startswith(KEPT)})

    def finish(draft: pl.DataFrame, tally: Tally) -> pl.DataFrame:
        refuse_rounded_ids(draft, tally.file)
        cells = {name: pl.col(name).str.strip_chars().replace("", None) for name in further if name in draft}
        own = {name.removeprefix(KEPT): cells.get(name, pl.lit(None, pl.String)) for name in further}
        return draft.with_columns(**own, source=pl.format("{}, line {}", pl.lit(tally.file), "line")).drop(cells)

    for split in open_archive([path], config, RuntimeConfig().split_bytes << 20).splits:
        tally = Tally(split.name)
        parts += read_drafts(split, config, tally, finish)
        for member, line, _ in tally.rejected:
            raise UsageError(f"{split.name}{member}, line {line:,}: not {one_row}, in the columns of the header.")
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
