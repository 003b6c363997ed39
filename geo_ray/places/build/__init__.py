"""Build the gazetteer from installed packages. Runs once per machine."""

from pathlib import Path

import numpy as np

from geo_ray.places.build import names, places, postal, sources, states, zones
from geo_ray.places.name_index import index_senses
from geo_ray.places.tables import Names, Places


def build_gazetteer(folder: Path) -> None:
    towns = sources.towns()
    subdivisions = states.match_subdivisions(towns, sources.subdivisions())
    rows = places.list_places(towns, subdivisions, sources.countries())
    zone_table, rows = zones.list_zones(rows)
    linked = places.link_places(rows)
    np.save(folder / "cells.npy", places.largest_in_cells(linked))
    tables: dict[str, Places | Names] = {
        "places": linked,
        "names": names.index_names(rows, subdivisions),
        "districts": index_senses(postal.district_names(rows)),
    }
    for name, table in tables.items():
        for column, values in table._asdict().items():
            np.save(folder / f"{name}.{column}.npy", values)
    places.describe_places(rows).write_ipc(folder / "descriptions.arrow")
    zone_table.write_ipc(folder / "zones.arrow")
