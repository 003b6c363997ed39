"""What stands for a linked entity among a transformer's tokens: the four representations of Yamamoto and Inui."""

from typing import NamedTuple

import numpy as np
import polars as pl

from geo_ray.arrays import offsets_of
from geo_ray.entities.linker import Linker

# Of an entity's heaviest region, what another needs for its name to be inserted too.
WORTH_NAMING = 0.4


class Insert(NamedTuple):
    start: int  # the mention's bytes in the text
    end: int
    regions: list[str]  # to insert as words, or else
    vector: np.ndarray | None


def inserts_of(mentions: pl.DataFrame, linker: Linker, subjects: int) -> list[list[Insert]]:
    """For each subject, in order of appearance. A mention with nothing to insert is left out."""
    regions: list[list[str]] = [[] for _ in range(len(mentions))]
    vectors = _vectors(mentions, linker) if linker.config.has_vectors else None
    if vectors is None:
        from geo_ray.entities.regions import region_names

        which, seats = linker.catalogue.seats_of(mentions["entity"].to_numpy(), linker.config.all_regions)
        is_named = seats.weight >= WORTH_NAMING * seats.weight[seats.rows[which]]
        for mention, name in zip(which[is_named], region_names(pl.Series(seats.state[is_named])), strict=True):
            regions[mention].append(name)
    inserts = [
        Insert(start, end, regions[at], vectors[at] if vectors is not None and vectors[at].any() else None)
        for at, (start, end) in enumerate(mentions.select("start", "end").iter_rows())
    ]
    rows = offsets_of(mentions["row"].to_numpy(), subjects)
    return [
        [own for own in inserts[rows[row] : rows[row + 1]] if own.regions or own.vector is not None]
        for row in range(subjects)
    ]


def entity_width(linker: Linker | None) -> int | None:
    """None with no entities, and 0 where they come as words."""
    if not linker or linker.config.representation == "none":
        return None
    vectors = linker.catalogue.vectors
    return vectors(np.empty(0, int)).shape[1] if vectors and linker.config.has_vectors else 0


def _vectors(mentions: pl.DataFrame, linker: Linker) -> np.ndarray:
    """The mean of those that each mention's representation names."""
    catalogue, config = linker.catalogue, linker.config
    assert catalogue.vectors
    which, entity, weight = np.arange(len(mentions)), mentions["entity"].to_numpy(), np.ones(len(mentions))
    if config.representation == "MentionVec":
        names = mentions["name"].to_numpy()
        of_name, candidate, _ = catalogue.candidates(names, most=None)
        # A given link's mention may be no name that the knowledge base has.
        which, entity = np.append(of_name, which[names < 0]), np.append(candidate, entity[names < 0])
        weight = np.ones(len(which))
    elif config.representation == "ConvertedEntityVec":
        which, seats = catalogue.seats_of(entity, config.all_regions)
        entity, weight = catalogue.entity_of_state[seats.state], seats.weight
    vectors = catalogue.vectors(entity).astype(np.float32)
    weight = weight * vectors.any(axis=1)
    sums = np.zeros((len(mentions), vectors.shape[1]), np.float32)
    np.add.at(sums, which, vectors * weight[:, None])
    return sums / np.bincount(which, weight, len(mentions)).clip(min=1e-9)[:, None]
