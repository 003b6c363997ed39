"""What a model made of each subject, stamped with what it was made from. A stamp that still holds saves the work."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from geo_ray.config import Unit
from geo_ray.pipelines.state import write_table
from geo_ray.posts.schema import AUTHOR
from geo_ray.storage import UNREADABLE, Location
from geo_ray.text.hashing import hash_exactly

SUBJECT, STAMP = "key.subject", "key.stamp"
# Small enough for a subject's stamps to be added up.
STAMP_VALUES = 1 << 40


def stamps_of(rows: pl.DataFrame) -> pl.Series:
    """By content. Should another polars hash otherwise, that costs only some work."""
    return (rows.hash_rows() % STAMP_VALUES).alias(STAMP)


@dataclass(frozen=True)
class Memo:
    folder: Location
    maker: str  # a digest of the model and the settings
    unit: Unit
    buckets: int

    def name(self, bucket: int, buckets: int | None = None) -> str:
        return f"{self.maker}-{bucket:05}-of-{buckets or self.buckets}"

    def subjects_of(self, rows: pl.DataFrame) -> pl.Series:
        key = AUTHOR if self.unit == "user" and "post_id" in rows else f"{self.unit}_id"
        return pl.Series(SUBJECT, hash_exactly(rows.select(key).to_series()))

    def read(self, bucket: int) -> pl.DataFrame:
        return (self.folder / self.name(bucket)).read_parquet().drop(SUBJECT, STAMP)

    def refresh(
        self, bucket: int, stamps: pl.DataFrame, make: Callable[[pl.Series], pl.DataFrame]
    ) -> tuple[pl.DataFrame, int]:
        """The bucket's rows for `stamps` (SUBJECT and STAMP), and how many had to be made."""
        stamps = stamps.group_by(SUBJECT).agg(pl.sum(STAMP))
        before, is_own = self._latest(bucket)
        kept = before.join(stamps, [SUBJECT, STAMP], "semi", maintain_order="left")
        changed = stamps.join(kept, SUBJECT, "anti")
        parts = [kept] if len(kept) else []
        if len(changed) and len(made := make(changed[SUBJECT])):
            parts.append(made.with_columns(self.subjects_of(made)).join(changed, SUBJECT, maintain_order="left"))
        if not parts:
            return pl.DataFrame(), 0
        rows = pl.concat(parts, how="diagonal")
        if not (is_own and len(before) == len(kept) == len(rows)):
            write_table(self.folder / self.name(bucket), rows)
        return rows.drop(SUBJECT, STAMP), len(rows) - len(kept)

    def _latest(self, bucket: int) -> tuple[pl.DataFrame, bool]:
        """The bucket's own, or that of the bucket that it was split from."""
        for halvings in range(self.buckets.bit_length()):
            buckets = self.buckets >> halvings
            if content := (self.folder / self.name(bucket % buckets, buckets)).read_if_there():
                with suppress(*UNREADABLE):
                    return pl.read_parquet(content), not halvings
        return pl.DataFrame(schema={SUBJECT: pl.UInt64, STAMP: pl.UInt64}), False
