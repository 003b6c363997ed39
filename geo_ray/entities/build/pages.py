"""From a dump's pages to small rows: one for each geographic entity, each redirect, and each anchor of a title."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from geo_ray.config import InputConfig
from geo_ray.entities.build import wikitext
from geo_ray.entities.build.dumps import Page, pages_of
from geo_ray.entities.build.listing import ENTITY_SCHEMA
from geo_ray.entities.build.shinra import OTHER_CLASS
from geo_ray.entities.knowledge_base import AREA, COUNTRY, RELATED
from geo_ray.entities.regions import prefectures_called, states_at
from geo_ray.places import tables
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.prefectures import prefecture_states
from geo_ray.posts.splits import Split
from geo_ray.posts.tally import Tally
from geo_ray.text.hashing import find_all, hash_names

BATCH_CHARACTERS, CONTEXT_LINKS = 8 << 20, 200
_PAGES = pl.Schema({"title": pl.String, "target": pl.String, "text": pl.String, "lat": pl.Float64, "lon": pl.Float64})
# A link's `title` moves on at each redirect, while `written` stays. `linked` holds what an entity's page links to.
_ROWS = pl.Schema(
    {
        **ENTITY_SCHEMA,
        "linked": pl.List(pl.String),
        "target": pl.String(),
        "written": pl.String(),
        "anchor": pl.String(),
        "links": pl.Int64(),
    }
)
IS_ENTITY, IS_REDIRECT, IS_LINK = (pl.col(name).is_not_null() for name in ("kind", "target", "anchor"))


def read_dump(classes: pl.DataFrame | None, split: Split, config: InputConfig, tally: Tally) -> Iterator[pl.DataFrame]:
    for batch in _in_batches(pages_of(split)):
        pages = pl.DataFrame(batch, _PAGES, orient="row").with_columns(
            wikitext.canonical(pl.col("title")).alias("title"),
            target=wikitext.canonical(pl.col("target")),
            text=wikitext.visible(pl.col("text")),
        )
        articles = pages.filter(~IS_REDIRECT)
        links = wikitext.links_in(articles)
        linked = links.group_by("page").agg(linked=pl.col("title").head(CONTEXT_LINKS))
        parts = (
            _entities(articles, classes).join(linked, left_on="title", right_on="page", how="left"),
            pages.filter(IS_REDIRECT).select("title", "target"),
            links.group_by("title", "anchor").agg(links=pl.len().cast(pl.Int64)).with_columns(written="title"),
        )
        rows = pl.concat([_ROWS.to_frame(), *parts], how="diagonal")
        tally.lines += len(articles)
        tally.posts += len(rows)
        yield rows


def _in_batches(pages: Iterable[Page]) -> Iterator[list[Page]]:
    batch, characters = [], 0
    for page in pages:
        batch.append(page)
        characters += len(page.text) + len(page.title)
        if characters > BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _entities(pages: pl.DataFrame, classes: pl.DataFrame | None) -> pl.DataFrame:
    """A page with no class is geographic if it has coordinates or names a prefecture."""
    points = wikitext.points_in(pages)
    pages = pages.with_columns(pl.col(name).fill_null(points[name]) for name in points.columns)
    pages = pages.hstack(wikitext.prefectures_in(pages)).with_columns(
        at=states_at(pages["lat"], pages["lon"]),
        own=prefectures_called(pl.col("title")),
        level=_gazetteer_levels(pages["title"]),
    )
    unlisted = pages.select("title", kind=pl.lit(None, pl.String)).clear()
    pages = pages.join(unlisted if classes is None else classes, on="title", how="left")
    has_point, at, own = pl.col("lat").is_not_null(), pl.col("at"), pl.col("own")
    kind = pl.coalesce(
        "kind",
        pl.when(has_point | own.is_not_null() | (pl.col("opening").list.len() > 0)).then(pl.lit("place")),
        pl.when(pl.col("first").is_not_null()).then(pl.lit(RELATED)),
    )
    # The page on Paris names its twin city's prefecture.
    is_abroad = has_point & ~at.is_in(prefecture_states().tolist()).fill_null(False)
    pages = pages.with_columns(kind=kind, state=pl.when(is_abroad).then(at).otherwise(pl.coalesce(own, "first", at)))
    named = pl.concat_list("opening", at).list.drop_nulls()
    touches = pl.when(own.is_null() & ~is_abroad & (named.list.len() > 0)).then(named)
    pages = pages.filter(pl.col("kind") != OTHER_CLASS).with_columns(
        touches=pl.coalesce(touches, pl.concat_list("state").list.drop_nulls()),
        kind=pl.coalesce(
            pl.col("level").replace_strict({tables.STATE: AREA, tables.COUNTRY: COUNTRY}, default=None), "kind"
        ),
    )
    # A country lies in no region.
    is_placed = pl.col("kind") != COUNTRY
    pages = pages.with_columns(pl.when(is_placed).then("state"), pl.when(is_placed).then("touches"))
    return pages[ENTITY_SCHEMA.names()]


def _gazetteer_levels(titles: pl.Series) -> np.ndarray:
    """The level of the largest place that has each name."""
    names, name = gazetteer().names, find_all(gazetteer().names.lookup, hash_names(titles))
    is_known = (name >= 0) & (names.words[name] > 0)
    return np.where(is_known, gazetteer().places.level[names.place[names.senses[name] * is_known]], tables.TOWN)
