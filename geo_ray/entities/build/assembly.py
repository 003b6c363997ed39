"""Put the sources' entities together as a knowledge base."""

import hashlib
from dataclasses import replace

import numpy as np
import polars as pl

from geo_ray.entities.build.listing import Listing
from geo_ray.entities.knowledge_base import REGION, KnowledgeBase, kb_files
from geo_ray.entities.regions import region_names
from geo_ray.places.gazetteer import gazetteer

BARE_SHARE = 0.5


def assemble(listing: Listing) -> KnowledgeBase:
    """Without vectors. Each region that an entity touches is an entity too."""
    entities, mentions = _with_regions(listing)
    entities = entities.with_row_index("entity").with_columns(region=region_names(entities["state"]))
    touches = entities.select("entity", "touches").explode("touches").drop_nulls()
    touches = touches.with_columns(region=region_names(touches["touches"])).group_by("entity", "region").len()
    touches = touches.with_columns(weight=pl.col("len") / pl.col("len").sum().over("entity"))
    regions = touches.sort(-pl.col("weight"), "region").group_by("entity").agg(regions=pl.struct("region", "weight"))
    entities = entities.join(regions, on="entity", how="left", maintain_order="left")
    mentions = mentions.join(entities.select("title", "entity"), on="title")
    return KnowledgeBase(
        entities.select("title", "kind", "lat", "lon", "region", pl.col("regions").fill_null([])),
        mentions.select("mention", "entity", "links", "size").sort("mention", -pl.col("size"), "entity"),
        None,
        {},
    )


def with_vectors(kb: KnowledgeBase, vectors: np.ndarray, pages: int) -> KnowledgeBase:
    """A region that has no vector takes the mean of its entities'."""
    vectors = _of_length_one(vectors)
    lacking = kb.entities.with_row_index().filter(pl.col("kind") == REGION, np.abs(vectors).sum(axis=1) == 0)
    members = dict(kb.entities.with_row_index().group_by("region").agg("index").iter_rows())
    for row, title in lacking.select("index", "title").iter_rows():
        vectors[row] = vectors[members[title]].sum(axis=0)
    kb = replace(kb, vectors=_of_length_one(vectors).astype(np.float16))
    about = {
        "digest": hashlib.sha256(b"".join(kb_files(kb).values())).hexdigest()[:16],
        "pages": pages,
        "entities": len(kb.entities),
        "with_region": kb.entities["region"].count(),
        "with_coordinates": kb.entities["lat"].count(),
        "with_vector": int(vectors.any(axis=1).sum()),
        "mentions": kb.mentions["mention"].n_unique(),
    }
    return replace(kb, about=about)


def _of_length_one(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)


def _with_regions(listing: Listing) -> Listing:
    """A region stands at its largest town, by which any release of the gazetteer can find it."""
    entities, earth = listing.entities, gazetteer()
    states = pl.concat([entities["state"], entities["touches"].explode()]).drop_nulls().unique().sort()
    regions = pl.DataFrame({"state": states, "title": region_names(states)}).with_columns(
        kind=pl.lit(REGION),
        lat=earth.places.lat[states],
        lon=earth.places.lon[states],
        size=earth.places.people[states],
        touches=pl.concat_list("state"),
        links=None,
    )
    regions = regions.unique("title", keep="first", maintain_order=True)
    full = regions.with_columns(mention=pl.col("title").str.replace(", .*", ""))
    bare = full.with_columns(pl.col("mention").str.replace("^(..+)[都府県]$", "$1"), pl.col("size") * BARE_SHARE)
    # Where pages link to a region, their anchors are its names.
    linked = listing.mentions.filter(pl.col("links") > 0)
    names = pl.concat([full, bare]).unique(["title", "mention"], keep="first").join(linked, on="title", how="anti")
    others = Listing(
        entities.join(regions, on="title", how="anti", maintain_order="left"),
        listing.mentions.join(names, on=["title", "mention"], how="anti"),
    )
    return Listing.of(regions, names) | others
