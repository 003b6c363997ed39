"""The `cities` scheme: the classes that an encoder learns."""

import numpy as np

from geo_ray.places.gazetteer import Gazetteer


def city_classes(earth: Gazetteer, users_by_town: np.ndarray, min_users: int, most: int) -> np.ndarray:
    """Each town's class, as a place: its metro or, where that has too few users, its state, country or world."""
    places = earth.places
    class_of = np.full(len(places.level), earth.world)
    for parent in places.metro, places.state, places.country:
        waiting = (class_of == earth.world) & (parent >= 0)
        users = np.bincount(parent[waiting], users_by_town[waiting], len(class_of))
        busiest = np.argsort(-users, kind="stable")[:most]
        joins = waiting & np.isin(parent, busiest[users[busiest] >= min_users])
        class_of[joins] = parent[joins]
    return class_of
