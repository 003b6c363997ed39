"""The `cities` scheme: the classes that an encoder learns."""

import numpy as np

from geo_ray.places.gazetteer import Gazetteer


def city_classes(earth: Gazetteer, users_by_metro: np.ndarray, min_users: int, most: int) -> tuple:
    """The classes, as places, and each town's class: its metro or, where that has too few users, its
    state, its country or the world."""
    places = earth.places
    class_of = np.full(len(places.level), earth.world)
    for parent in np.arange(len(class_of)), places.state, places.country:
        waiting = (class_of == earth.world) & (parent >= 0)
        users = np.bincount(parent[waiting], users_by_metro[waiting], len(class_of))
        busiest = np.argsort(-users, kind="stable")[:most]
        joins = waiting & np.isin(parent, busiest[users[busiest] >= min_users])
        class_of[joins] = parent[joins]
    return np.unique(class_of[places.metro], return_inverse=True)
