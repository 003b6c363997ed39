"""Located evidence: for each subject, a few places with weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geo_ray.arrays import kernel, offsets_of, rows_of

# Kinds of evidence. Each has its own block of the ranker's features, in this order.
KINDS = "location", "description", "text", "context", "encoder", "contacts", "shared"
LOCATION, DESCRIPTION, TEXT, CONTEXT, ENCODER, CONTACTS, SHARED = range(len(KINDS))


class Pieces(NamedTuple):
    """What one witness says."""

    row: np.ndarray
    place: np.ndarray
    weight: np.ndarray  # roughly, the chance that the subject is there
    reach: np.ndarray  # the finest level of answer that this piece can justify
    people: np.ndarray | None = None  # how many contacts it stands for

    def where(self, chosen: np.ndarray) -> "Pieces":
        return Pieces._make(None if column is None else column[chosen] for column in self)


class Evidence(NamedTuple):
    """What all witnesses say, grouped by subject."""

    rows: np.ndarray  # [subjects + 1] each subject's first piece
    kind: np.ndarray
    place: np.ndarray
    weight: np.ndarray
    reach: np.ndarray
    people: np.ndarray


def gather(testimony: Sequence[tuple[int, Pieces]], subjects: int, most: Sequence[int]) -> Evidence:
    """Merge repeats of a place, and keep the `most[kind]` heaviest pieces of each kind."""
    kind = np.concatenate([np.full(len(pieces.row), kind, np.int8) for kind, pieces in testimony])
    columns = zip(
        *((*p[:-1], np.zeros(len(p.row)) if p.people is None else p.people) for _, p in testimony), strict=True
    )
    types = np.int64, np.int32, np.float32, np.int8, np.int32
    row, place, weight, reach, people = (np.concatenate(c).astype(t) for c, t in zip(columns, types, strict=True))
    group = row * len(KINDS) + kind
    order = np.argsort(group, kind="stable")
    kept = _keep_heaviest(order, group, place, weight, reach, np.array(most))
    return Evidence(offsets_of(row[kept], subjects), *(own[kept] for own in (kind, place, weight, reach, people)))


def with_last_kinds(evidence: Evidence, later: Evidence) -> Evidence:
    """Both, where all the kinds in `later` come after those in `evidence`."""
    at = evidence.rows[1:][rows_of(later.rows)]
    return Evidence(evidence.rows + later.rows, *map(np.insert, evidence[1:], [at] * len(later), later[1:]))


@kernel
def _keep_heaviest(
    order: np.ndarray, group: np.ndarray, place: np.ndarray, weight: np.ndarray, reach: np.ndarray, most: np.ndarray
) -> np.ndarray:
    """The pieces to keep, heaviest first in each group. A place's first piece takes in its repeats."""
    kept = np.empty(len(order), np.int64)
    repeats, doubt = np.ones(len(order), np.float32), 1 - weight.astype(np.float64)
    count = at = 0
    while at < len(order):
        first, current = count, group[order[at]]
        while at < len(order) and group[order[at]] == current:
            piece, slot = order[at], first
            while slot < count and place[kept[slot]] != place[piece]:
                slot += 1
            if slot == count:
                kept[count] = piece
                count += 1
            else:
                same = kept[slot]
                repeats[same] += 1
                doubt[same] *= doubt[piece]
                # Repeats are far from independent: n of them count as the square root of n.
                merged = 1 - doubt[same] ** (1 / np.sqrt(repeats[same]))
                weight[same] = max(weight[same], weight[piece], merged)
                reach[same] = min(reach[same], reach[piece])
            at += 1
        for slot in range(first + 1, count):
            while slot > first and weight[kept[slot]] > weight[kept[slot - 1]]:
                kept[slot], kept[slot - 1] = kept[slot - 1], kept[slot]
                slot -= 1
        count = min(count, first + most[current % len(most)])
    return kept[:count]
