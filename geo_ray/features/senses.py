"""Weigh the places that a name can mean, by their size, the context and the names beside it."""

from typing import NamedTuple

import numpy as np

from geo_ray.arrays import kernel
from geo_ray.features.context import Contexts
from geo_ray.places.distance import chord_km
from geo_ray.places.mentions import Mentions
from geo_ray.places.tables import COUNTRY, STATE, TOWN, USE_WEIGHTS, Names, Places
from geo_ray.text.tokens import AFTER_BREAK

# How a sense is tied to a neighbouring name: it lies in it or by it, or it is what that name lies in.
IN_STATE, IN_COUNTRY, BY_CITY, QUALIFIES = 1, 2, 4, 8
# Where a city and its state share a name, most people mean the city.
STATE_WEIGHT = 0.25
STATE_BOOST, OTHER_BOOST = 3000, 300
# Only a name's largest senses are tried as a qualifier, or in prose.
QUALIFIER_SENSES, PROSE_SENSES = 16, 32
SUBURB_KM = 60


class Senses(NamedTuple):
    """The senses of each mention, in the order of the gazetteer's names."""

    mentions: np.ndarray  # [mentions + 1] each mention's first sense
    weight: np.ndarray
    ties: np.ndarray


def weigh_senses(
    mentions: Mentions, flags: np.ndarray, names: Names, places: Places, contexts: Contexts, in_prose: bool
) -> Senses:
    counts = (names.senses[mentions.name + 1] - names.senses[mentions.name]).clip(
        max=PROSE_SENSES if in_prose else None
    )
    starts = np.concatenate([[0], np.cumsum(counts)])
    return Senses(starts, *_weigh(starts, mentions, flags, names, places, contexts))


@kernel
def _weigh(
    starts: np.ndarray, mentions: Mentions, flags: np.ndarray, names: Names, places: Places, contexts: Contexts
) -> tuple:
    rows, name, first, end = mentions
    senses, place, use, people = names.senses, names.place, names.use, names.people
    level, zone, state, country, xyz = places.level, places.zone, places.state, places.country, places.xyz
    of_row, lift = contexts
    weight, ties = np.empty(starts[-1], np.float32), np.zeros(starts[-1], np.int8)

    def tie(inner: int, outer: int, may_be_suburb: bool) -> int:
        """How the sense `inner` lies within the sense `outer`, if it does."""
        small, large = place[inner], place[outer]
        if level[large] == STATE:
            return IN_STATE if state[small] == large and small != large else 0
        if level[large] == COUNTRY:
            return IN_COUNTRY if country[small] == large and small != large else 0
        is_suburb = may_be_suburb and level[small] == TOWN and people[inner] < people[outer]
        return BY_CITY if is_suburb and chord_km(xyz, small, large) < SUBURB_KM else 0

    for row in range(len(rows) - 1):
        for mention in range(rows[row], rows[row + 1]):
            shift = senses[name[mention]] - starts[mention]
            for at in range(starts[mention], starts[mention + 1]):
                sense = at + shift
                weight[at] = people[sense] * USE_WEIGHTS[use[sense]] * lift[of_row[row], zone[place[sense]]]
                weight[at] *= STATE_WEIGHT if level[place[sense]] == STATE else 1

        for mention in range(rows[row], rows[row + 1]):
            shift = senses[name[mention]] - starts[mention]
            for other in range(max(rows[row], mention - 1), min(rows[row + 1], mention + 3)):
                earlier, later = min(mention, other), max(mention, other)
                # One word may come between, as in "Cebu Province, Philippines".
                if name[other] == name[mention] or first[later] - end[earlier] > later - earlier:
                    continue
                together = not flags[first[later]] & AFTER_BREAK
                outers = range(
                    senses[name[other]], min(senses[name[other] + 1], senses[name[other]] + QUALIFIER_SENSES)
                )
                best = starts[mention]
                for at in range(starts[mention], starts[mention + 1]):
                    found = 0
                    for outer in outers:
                        found |= tie(at + shift, outer, together)
                    if found & ~ties[at]:
                        weight[at] *= STATE_BOOST if found & IN_STATE else OTHER_BOOST
                        ties[at] |= found
                    best = at if weight[at] > weight[best] else best
                for outer in outers:
                    at = outer - senses[name[other]] + starts[other]
                    if tie(best + shift, outer, together) and not ties[at] & QUALIFIES:
                        weight[at] *= OTHER_BOOST
                        ties[at] |= QUALIFIES
    return weight, ties
