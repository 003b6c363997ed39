"""A dialect: how one service writes its posts in JSON. With the expressions that several of them share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from geo_ray.posts.formats.json_columns import Fields
from geo_ray.posts.schema import Kind


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    fields: type[Fields]
    recognises: Callable[[dict], Any]  # given one record, or the start of one
    claims: pl.Expr  # which of the records that fit `fields` are its own
    # Rows of any kind, with `position`, some columns of a draft, and perhaps `stated_geotag` and `versions`.
    drafts: Callable[[pl.LazyFrame], Iterable[pl.LazyFrame]]
    post_at: str | None = None  # the key that a record has its post under; if that is a list, drafts say which `item`


def at(path: str, within: pl.Expr | None = None) -> pl.Expr:
    """A nested field, as in `user.id`."""
    for name in path.split("."):
        within = pl.col(name) if within is None else within.struct.field(name)
    assert within is not None
    return within


def first_of(*paths: str, within: pl.Expr | None = None) -> pl.Expr:
    """As text."""
    return pl.coalesce(at(path, within).cast(pl.String) for path in paths)


def any_of(*names: str) -> pl.Expr:
    return pl.any_horizontal(pl.col(names).is_not_null())


def has_object(record: dict, *keys: str) -> bool:
    return any(isinstance(record.get(key), dict) for key in keys)


def account(user_id: pl.Expr, handle: pl.Expr) -> pl.Expr:
    """An entry of `mentioned`."""
    pair = pl.concat_str(user_id.cast(pl.String).fill_null(""), handle.cast(pl.String).fill_null(""), separator="=")
    return pl.when(pair != "=").then(pair)


def each(items: pl.Expr, text_of: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    """Between spaces."""
    return items.list.eval(text_of(pl.element())).list.join(" ").replace("", None)


def spaced(*texts: pl.Expr) -> pl.Expr:
    return pl.concat_str(texts, separator=" ", ignore_nulls=True).replace("", None)


def notices(records: pl.LazyFrame, kind: int, post_id: pl.Expr, user_id: pl.Expr) -> pl.LazyFrame:
    rows = records.select("position", id=post_id, user_id=user_id, kind=pl.lit(kind, pl.Int8))
    return rows.drop_nulls("id" if kind == Kind.DELETION else "user_id")


def profiles(records: pl.LazyFrame, user_id: pl.Expr, **fields: pl.Expr) -> pl.LazyFrame:
    kind = pl.lit(Kind.PROFILE, pl.Int8)
    return records.select("position", id="user:" + user_id, user_id=user_id, kind=kind, **fields).drop_nulls("user_id")
