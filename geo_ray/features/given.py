"""What the user gives beside an archive: --labels, --known-users, --kb and --exclude."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from geo_ray.config import Config
from geo_ray.entities.knowledge_base import KnowledgeBase, load_kb
from geo_ray.features.targets import place_labels
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.lookup import places_named
from geo_ray.places.regions.schemes import scheme_areas
from geo_ray.places.tables import TOWN
from geo_ray.posts.exclusions import HANDLE, Exclusions, read_exclusions
from geo_ray.posts.side_table import describe_rows, refuse_rows
from geo_ray.posts.user_table import read_user_table
from geo_ray.progress import log
from geo_ray.storage import Location

if TYPE_CHECKING:
    from geo_ray.places.regions.areas import Areas

# As in `city of london-enggla-gb` and `los angeles-ca037-us`.
_WNUT_CITY = r"^(?<city>.+)-(?<state>[a-z0-9]{0,2})[a-z0-9]*-(?<country>[a-z]{2})$"


class Given(NamedTuple):
    labels: pl.DataFrame | None
    areas: "Areas | None"
    known: pl.DataFrame
    kb: KnowledgeBase | None
    excluded: Exclusions


def read_given(config: Config) -> Given:
    """For training. Labels that are all fixed cities, with no --regions, are the regions too."""
    areas = None if config.regions.scheme == "kdtree" else scheme_areas(config.regions)
    labels = read_labels(config, areas)
    if labels is not None and not config.regions.scheme:
        areas = _fixed_cities(labels)
    kb = load_kb(Location.of(config.entities.kb)) if config.entities.kb else None
    excluded = read_exclusions(config.input)
    # The model would keep them. An id is hashed as an account just as a handle is.
    known = read_known_users(config).filter(~pl.col("account").is_in(excluded.of(HANDLE)))
    return Given(labels, areas, known, kb, excluded)


def read_labels(config: Config, areas: "Areas | None") -> pl.DataFrame | None:
    if not config.labels.file:
        return None
    table = _with_wnut_points(read_user_table(config.labels.file, config.input.encoding))
    unknown = table.filter(table["lat"].is_null().to_numpy() & ~place_labels(table, areas).is_usable(areas))
    if len(unknown):
        log.warning(describe_rows(unknown, "left out, since its `region` is no known town or area"))
    return table


def read_known_users(config: Config) -> pl.DataFrame:
    """`account`, and the city that it is in as `place`."""
    if not config.graph.known_users:
        return pl.DataFrame(schema={"account": pl.UInt64, "place": pl.Int32})
    table = _with_wnut_points(read_user_table(config.graph.known_users, config.input.encoding))
    cities = place_labels(table).place
    refuse_rows(table.filter(cities < 0), "the `region` is no known town, so it needs `lat` and `lon`")
    return table.select("account", place=pl.Series(cities, dtype=pl.Int32))


def _with_wnut_points(table: pl.DataFrame) -> pl.DataFrame:
    places, names = gazetteer().places, table.filter(pl.col("lat").is_null())["region"].unique()
    parts = names.to_frame().with_columns(parts=names.str.extract_groups(_WNUT_CITY)).unnest("parts").drop_nulls()
    if parts.is_empty():
        return table
    in_state, in_country = (
        places_named(
            parts.select(pl.concat_str("city", pl.col(*wider).str.to_uppercase(), separator=", ")).to_series().to_list()
        )
        for wider in (["state", "country"], ["country"])
    )
    town = np.where(in_state < 0, in_country, in_state)
    points = parts.select("region", lat=places.lat[town], lon=places.lon[town])
    points = points.filter((town >= 0) & (places.level[town] == TOWN))
    return table.join(points, "region", "left", suffix="_named", maintain_order="left").with_columns(
        pl.coalesce(name, f"{name}_named") for name in ("lat", "lon")
    )


def _fixed_cities(labels: pl.DataFrame) -> "Areas | None":
    from geo_ray.places.regions.nearest_city import nearest_city_areas

    cities = labels.select("region", "lat", "lon").unique().sort(pl.all())
    if cities["region"].has_nulls() or not cities["region"].is_unique().all():
        return None
    truth = place_labels(cities)
    is_town = truth.place >= 0
    if is_town.sum() < 2:
        return None
    return nearest_city_areas(cities["region"].filter(is_town).to_list(), truth.lat[is_town], truth.lon[is_town])
