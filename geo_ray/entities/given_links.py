"""Links that the user gives in place of the linker's: a table of id,mention,entity."""

from collections.abc import Iterator
from typing import Any, ClassVar

import polars as pl

from geo_ray.config import InputConfig
from geo_ray.entities.catalogue import Catalogue
from geo_ray.entities.linker import GIVEN
from geo_ray.errors import UsageError
from geo_ray.posts.cleaning import whole_ids
from geo_ray.posts.schema import KEPT
from geo_ray.posts.side_table import plain_spaces, read_side_table, refuse_rows

_LINKS = pl.List(pl.Struct({"start": pl.Int64, "end": pl.Int64, "mention": pl.String, "entity": pl.Int64}))


class _LinkTable(InputConfig):
    synonyms: ClassVar = {
        "post_id": "id",
        "mention": KEPT + "mention",
        **dict.fromkeys(["title", "entity"], KEPT + "entity"),
    }
    needs: ClassVar = {KEPT + "entity"}
    lack: ClassVar = "has no `entity` column. {has} It needs a header of id,mention,entity."


def read_links(path: str, encoding: str, catalogue: Catalogue) -> pl.DataFrame:
    """`post_id`, `mention`, `entity` and `source`. A row with no entity is a mention that links to nothing."""
    rows = read_side_table(path, _LinkTable(encoding=encoding), "a post's id, a mention and an entity", "links")
    rows = rows.select("mention", "source", post_id=whole_ids(pl.col("id")), title=plain_spaces(pl.col("entity")))
    refuse_rows(
        rows.filter(pl.any_horizontal(pl.col("post_id", "mention").is_null())), "there is no `id` or no `mention`"
    )
    titles = catalogue.titles.to_frame("title").with_row_index("entity").unique("title", keep="first")
    rows = rows.join(titles, on="title", how="left", maintain_order="left")
    unknown = rows.filter(pl.col("title").is_not_null(), pl.col("entity").is_null())
    refuse_rows(unknown, "the `entity` is not the title of one in the knowledge base")
    return rows.drop("title")


def with_links(posts: pl.DataFrame, texts: pl.Series, links: pl.DataFrame) -> pl.DataFrame:
    """A post that the table does not list has no links."""
    listed = links.group_by("post_id").agg(listed=pl.struct("mention", "entity", "source"))
    own = posts.select("post_id").join(listed, on="post_id", how="left", maintain_order="left")["listed"]
    found = [
        sorted(_placed(text, rows), key=lambda link: link["start"]) if text and rows else []
        for text, rows in zip(texts, own.to_list(), strict=True)
    ]
    return posts.with_columns(pl.Series(GIVEN, found, _LINKS))


def _placed(text: str, rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Each mention is its first occurrence that no longer or earlier one has taken."""
    free = text.encode()
    for row in sorted(rows, key=lambda row: -len(row["mention"])):
        mention = row["mention"].encode()
        if (start := free.find(mention)) < 0:
            raise UsageError(f"{row['source']}: the post's text does not hold the mention, or not that many times.")
        free = free.replace(mention, b"\xff" * len(mention), 1)
        if row["entity"] is not None:
            yield {"start": start, "end": start + len(mention), "mention": row["mention"], "entity": row["entity"]}
