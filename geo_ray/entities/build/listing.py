"""What each kind of source yields, before the sources are put together."""

from typing import NamedTuple

import polars as pl

# `state` is an entity's first region. `touches` has each region once for every reason to think that it lies there.
ENTITY_SCHEMA = pl.Schema(
    {
        "title": pl.String(),
        "kind": pl.String(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "state": pl.Int64(),
        "touches": pl.List(pl.Int64),
    }
)
MENTION_SCHEMA = pl.Schema({"mention": pl.String, "title": pl.String, "links": pl.Int64, "size": pl.Float64})


class Listing(NamedTuple):
    entities: pl.DataFrame
    mentions: pl.DataFrame

    @classmethod
    def of(cls, entities: pl.DataFrame, mentions: pl.DataFrame) -> "Listing":
        return cls(
            entities[ENTITY_SCHEMA.names()].cast(ENTITY_SCHEMA), mentions[MENTION_SCHEMA.names()].cast(MENTION_SCHEMA)
        )

    def __or__(self, other: "Listing") -> "Listing":
        return Listing(pl.concat([self.entities, other.entities]), pl.concat([self.mentions, other.mentions]))


NOTHING = Listing(ENTITY_SCHEMA.to_frame(), MENTION_SCHEMA.to_frame())
