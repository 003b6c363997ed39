"""One row for each town, state and country, and the links between them."""

import numpy as np
import polars as pl

from geo_ray.arrays import kernel
from geo_ray.places.distance import CELLS, EARTH_KM, NEAR_KM, cell_at, chord_km, spread, to_xyz
from geo_ray.places.tables import COUNTRY, HUBS, STATE, TOWN, WORLD, Places

LARGE_CITY = 100_000
METRO_KM = 50
# GeoNames lists neighbourhoods as towns. One is told by lying inside a city that dwarfs it.
PEOPLE_PER_KM2 = 6000
DWARFS = 10


def list_places(towns: pl.DataFrame, subdivisions: pl.DataFrame, countries: pl.DataFrame) -> pl.DataFrame:
    """Towns from south to north, then states, countries and the world."""
    largest_first = towns.sort("people", "geonames_id", descending=True)
    summary = pl.col("lat", "lon", "timezone").first(), pl.col("people").sum()
    iso = subdivisions.select("division", "code", other_names="names")
    states = (
        largest_first.drop_nulls("state")
        .group_by("country", "division", "state")
        .agg(*summary)
        .join(iso, on="division", how="left")
        .with_columns(name="state", level=STATE, codes=pl.concat_list("code", pl.col("code").str.slice(3)))
        .sort("division")
    )
    nations = largest_first.group_by("country").agg(*summary).join(countries, on="country").sort("country")
    parts = [
        towns.with_columns(level=TOWN),
        states,
        nations.with_columns(level=COUNTRY),
        largest_first.select(*summary, level=WORLD),
    ]
    rows = pl.concat(parts, how="diagonal_relaxed").with_row_index("place")

    def row_of(level: int, key: str) -> pl.Expr:
        areas = rows.filter(pl.col("level") == level)
        return pl.col(key).replace_strict(areas[key], areas["place"].cast(pl.Int32), default=-1).fill_null(-1)

    return rows.with_columns(state_row=row_of(STATE, "division"), country_row=row_of(COUNTRY, "country"))


def describe_places(rows: pl.DataFrame) -> pl.DataFrame:
    is_town, level = pl.col("level") == TOWN, pl.col("level")
    country_name = pl.col("name").filter(level == COUNTRY).first().over("country")
    context = pl.when(is_town & (pl.col("state") != pl.col("name"))).then("state").otherwise(country_name)
    return rows.select(
        "name",
        "geonames_id",
        "country",
        admin1="state",
        admin1_code=pl.col("code").drop_nulls().first().over("state_row"),
        title=pl.concat_str("name", pl.when(level < COUNTRY).then(context), separator=", ", ignore_nulls=True),
    )


def link_places(rows: pl.DataFrame) -> Places:
    level, lat, lon = (rows[column].to_numpy() for column in ("level", "lat", "lon"))
    state, country, zone = (rows[c].to_numpy().astype(np.int32) for c in ("state_row", "country_row", "zone"))
    people, xyz = rows["people"].to_numpy().astype(np.float32), to_xyz(lat, lon).astype(np.float32)
    towns = int((level == TOWN).sum())
    by_km = spread(np.arange(NEAR_KM + 1))
    core, metro, around, near = _survey(lat[:towns].copy(), xyz, people, state, country, by_km)
    core = core[core]
    is_central = np.linalg.norm(xyz - xyz[core], axis=1) < _radius_km(people[core]) / 2
    city = np.where((people < LARGE_CITY) | is_central, core, np.arange(len(core))).astype(np.int32)

    hubs = np.full((len(level), HUBS), -1, np.int32)
    by_size = np.argsort(-people[:towns], kind="stable")
    for area_of in state, country, np.full_like(state, len(level) - 1):
        _choose_hubs(by_size, area_of, xyz, hubs)
    links = core, city, metro[core], hubs
    return Places(level.astype(np.int8), lat, lon, xyz, people, state, country, zone, *links, around, near)


def largest_in_cells(places: Places) -> np.ndarray:
    """The city that the largest town of each cell is, or -1."""
    towns = np.flatnonzero(places.level == TOWN)
    towns = towns[np.argsort(-places.people[towns], kind="stable")]
    cells, first = np.unique(cell_at(places.lat[towns], places.lon[towns]), return_index=True)
    largest = np.full(CELLS, -1, np.int32)
    largest[cells] = places.city[towns[first]]
    return largest


@kernel
def _radius_km(people: np.ndarray) -> np.ndarray:
    return np.sqrt(people / (np.pi * PEOPLE_PER_KM2))


@kernel
def _survey(
    lat: np.ndarray,
    xyz: np.ndarray,
    people: np.ndarray,
    state: np.ndarray,
    country: np.ndarray,
    spread_by_km: np.ndarray,
) -> tuple:
    """Look at each town's neighbours: its core, its metro, and the people around and near it."""
    core = np.arange(len(people)).astype(np.int32)
    metro, around, near = core.copy(), people.copy(), np.zeros((len(people), 2), np.float32)
    degrees = np.degrees(NEAR_KM / EARTH_KM)
    south = north = 0
    for town in range(len(lat)):
        while lat[south] < lat[town] - degrees:
            south += 1
        while north < len(lat) and lat[north] < lat[town] + degrees:
            north += 1
        around[town] = pull = 0.0
        for other in range(south, north):
            if country[other] != country[town]:
                continue
            km = chord_km(xyz, town, other)
            if km > NEAR_KM:
                continue
            around[town] += people[other] * spread_by_km[int(km)]
            near[town, 1] += people[other]
            if state[other] != state[town]:
                continue
            near[town, 0] += people[other]
            if people[town] < LARGE_CITY and km < METRO_KM and people[other] > people[metro[town]]:
                metro[town] = other
            radius = _radius_km(people[other])
            if km < radius and people[other] > max(DWARFS * people[town], pull * (km + radius)):
                core[town], pull = other, people[other] / (km + radius)
    return core, metro, around, near


@kernel
def _choose_hubs(by_size: np.ndarray, area_of: np.ndarray, xyz: np.ndarray, hubs: np.ndarray) -> None:
    for town in by_size:
        area = area_of[town]
        for slot in range(HUBS if area >= 0 else 0):
            if hubs[area, slot] < 0:
                hubs[area, slot] = town
            if chord_km(xyz, town, hubs[area, slot]) < NEAR_KM / 2:
                break
