"""Linked entities as evidence. Each counts with the other names of the field that it was found in."""

import numpy as np

from geo_ray.entities.linker import IN_DESCRIPTION, IN_LOCATION, IN_TEXT, Links
from geo_ray.features.evidence import DESCRIPTION, LOCATION, TEXT, Pieces

_KINDS = {IN_TEXT: TEXT, IN_LOCATION: LOCATION, IN_DESCRIPTION: DESCRIPTION}


def entity_evidence(links: Links) -> list[tuple[int, Pieces]]:
    def pieces(field: int) -> Pieces:
        own = links.beliefs.filter(field=field)
        return Pieces._make([*(np.asarray(column) for column in own["row", "place", "weight", "reach"]), None])

    return [(kind, pieces(field)) for field, kind in _KINDS.items()]
