"""Build the gazetteer from installed packages. Runs once per machine."""

from pathlib import Path

import numpy as np

from geo_ray.places.build import names, places, sources, states, zones


def build_gazetteer(folder: Path) -> None:
    towns = sources.towns()
    subdivisions = states.match_subdivisions(towns, sources.subdivisions())
    rows = places.list_places(towns, subdivisions, sources.countries())
    zone_table, rows = zones.list_zones(rows)
    for table in places.link_places(rows), names.index_names(rows, subdivisions):
        for column, values in table._asdict().items():
            np.save(folder / f"{type(table).__name__}.{column}.npy", values)
    places.describe_places(rows).write_ipc(folder / "descriptions.arrow")
    zone_table.write_ipc(folder / "zones.arrow")
