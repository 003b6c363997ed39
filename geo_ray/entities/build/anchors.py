"""Count each entity's anchors through redirects, and prune them (Yamamoto and Inui, section 5.1.3)."""

from typing import NamedTuple

import polars as pl

from geo_ray.entities.build.listing import NOTHING, Listing
from geo_ray.entities.build.pages import IS_ENTITY, IS_LINK, IS_REDIRECT
from geo_ray.shards import Shards, column

REDIRECT_HOPS = 2
LEAST_SHARE_OF_LINKS = 0.01
# In the Japanese Wikipedia, a city has about one link for this many people.
PEOPLE_PER_LINK = 100


class Wikipedia(NamedTuple):
    listing: Listing
    pages: Shards  # each entity's `title`, and the titles that it has `linked`
    spellings: pl.DataFrame  # each way that a link to an entity is `written`, and its `title`


def count_anchors(rows: Shards) -> Wikipedia:
    """Only what concerns the entities, which a knowledge base must hold anyway, is collected."""
    resolved = rows
    for hop in range(REDIRECT_HOPS):
        resolved = resolved.regroup(column("title"), _follow_redirects, "Following redirects" if not hop else None)
    counted = resolved.regroup(column("title"), _count_and_prune, "Counting anchors")
    pages = counted.map(lambda own: own.filter(IS_ENTITY))
    entities = pages.map(lambda own: own.drop("linked")).collect()
    if entities.is_empty():
        return Wikipedia(NOTHING, pages, pl.DataFrame(schema={"written": pl.String, "title": pl.String}))
    found = counted.map(lambda own: own.select("title", "written", "anchor", "links")).collect()
    anchors = found.drop_nulls("anchor").sort("title", "anchor")
    # A word that mostly links to something else, as さくら does to the tree, seldom means the place.
    share = pl.col("links").sum().over("anchor") / pl.col("all_links").fill_null(0)
    anchors = anchors.join(_all_links(rows, anchors["anchor"].unique()), "anchor", "left", maintain_order="left")
    size = pl.col("links").clip(1) * PEOPLE_PER_LINK * share.fill_nan(1).clip(0.01, 1)
    listing = Listing.of(entities.sort("title"), anchors.with_columns(mention="anchor", size=size))
    return Wikipedia(listing, pages, found.drop_nulls("written").select("written", "title"))


def _follow_redirects(rows: pl.DataFrame) -> pl.DataFrame:
    """Links that end at no entity go."""
    entities, redirects, links = rows.filter(IS_ENTITY), rows.filter(IS_REDIRECT), rows.filter(IS_LINK)
    links = links.group_by("title", "written", "anchor").agg(pl.sum("links"))
    onward = links.join(redirects.select("title", "target").unique("title"), on="title")
    arrived = links.join(entities, on="title", how="semi")
    return pl.concat([entities, redirects, arrived, onward.with_columns(title="target").drop("target")], how="diagonal")


def _count_and_prune(rows: pl.DataFrame) -> pl.DataFrame:
    entities = rows.filter(IS_ENTITY).unique("title")
    links = rows.filter(IS_LINK).join(entities, on="title", how="semi")
    # An entity that nothing links to, as in part of a dump, still goes by its title.
    titles = entities.select("title", anchor=pl.col("title").str.replace(r" \(.*\)$", ""), links=pl.lit(0, pl.Int64))
    anchors = pl.concat([links[titles.columns], titles]).group_by("title", "anchor").agg(pl.sum("links"))
    anchor, title = (pl.col(name).str.normalize("NFKC").str.to_lowercase() for name in ("anchor", "title"))
    kept = anchors.filter(
        (anchor != "") & (anchor.str.contains(title, literal=True) | title.str.contains(anchor, literal=True)),
        pl.col("links") >= LEAST_SHARE_OF_LINKS * pl.col("links").sum().over("title"),
    )
    return pl.concat([entities, kept, links.select("title", "written").unique()], how="diagonal")


def _all_links(rows: Shards, anchors: pl.Series) -> pl.DataFrame:
    """How often each anchor links to any page."""

    def total(own: pl.DataFrame) -> pl.DataFrame:
        return own.group_by("anchor").agg(pl.sum("links"))

    wanted = rows.map(lambda own: total(own.filter(pl.col("anchor").is_in(anchors.implode()))))
    totals = wanted.regroup(column("anchor"), total).collect()
    none = pl.DataFrame(schema={"anchor": pl.String, "links": pl.Int64})
    return (totals if len(totals) else none).rename({"links": "all_links"})
