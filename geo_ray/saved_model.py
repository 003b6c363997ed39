"""A model, and the folder of safetensors, Parquet and JSON that it is kept in."""

import functools
import hashlib
import json
import zlib
from dataclasses import dataclass, field, replace
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import safetensors.numpy

from geo_ray.config import EncoderConfig, EntitiesConfig, Unit
from geo_ray.encoders import Encoder
from geo_ray.entities.knowledge_base import KB_FILES, kb_files, load_kb
from geo_ray.entities.linker import Linker
from geo_ray.errors import UsageError
from geo_ray.features.entity_tokens import entity_width
from geo_ray.features.featuriser import Priors
from geo_ray.graph.accounts import Accounts
from geo_ray.graph.votes import REST
from geo_ray.model_card import model_card
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.atlas import site_rows
from geo_ray.places.tables import COUNTRY, STATE, WORLD
from geo_ray.storage import UNREADABLE, Location, parquet_bytes

if TYPE_CHECKING:
    from geo_ray.places.regions.areas import Areas

FORMAT, FORMAT_VERSION = "geo-ray model", 4
MANIFEST, WEIGHTS, CLASSES, REGIONS = "model.json", "weights.safetensors", "classes.parquet", "regions.parquet"
ACCOUNTS, CENSUS, PRETRAINED, CARD = "accounts.parquet", "census.parquet", "pretrained.parquet", "README.md"
# TensorBoard looks for `tfevents`. Its usual names also have the machine's.
EVENTS = "events.out.tfevents.geo-ray"
MODEL_FILES = MANIFEST, WEIGHTS, CLASSES, REGIONS, ACCOUNTS, CENSUS, PRETRAINED, CARD, EVENTS, *KB_FILES


@dataclass(frozen=True)
class Model:
    priors: Priors
    ranker: dict[str, np.ndarray]  # empty where the encoder answers alone
    calibration: dict[str, list[float]] = field(default_factory=dict)
    unit: Unit | None = None  # what it was trained to locate; None for the built-in model
    encoder: Encoder | None = None
    areas: "Areas | None" = None
    accounts: Accounts | None = None  # None for a model that does not use the graph
    training: dict[str, Any] = field(default_factory=dict)  # its settings, counts and dev figures
    linker: Linker | None = None
    census: pl.DataFrame | None = None  # of its training users, by state

    @property
    def uses_links(self) -> bool:
        return bool(self.linker and self.linker.config.are_used(bool(self.ranker)))


def model_files(model: Model) -> dict[str, bytes]:
    manifest: dict[str, Any] = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "unit": model.unit,
        "encoder": model.encoder and model.encoder.config.model_dump(),
        "has_regions": model.areas is not None,
        "accounts": model.accounts and len(model.accounts.table),
        "entities": (linker := model.linker) and linker.config.model_dump(exclude={"kb"}),
        "has_census": model.census is not None,
        "has_kb": bool(linker and linker.kb),
        "calibration": model.calibration,
        "training": model.training,
        "adoption": model.priors.adoption,
    }
    contents = {}
    groups = {"trust": model.priors.trust, "ranker": model.ranker}
    if encoder := model.encoder:
        groups |= {"encoder": encoder.weights, "slot": {"vocabulary": encoder.vocabulary, "head": encoder.head}}
        if encoder.is_handle is not None:
            groups["slot"] = {**groups["slot"], "is_handle": encoder.is_handle}
        if encoder.files:
            listed = {"name": list(encoder.files), "content": list(encoder.files.values())}
            contents[PRETRAINED] = parquet_bytes(pl.DataFrame(listed))
        if not model.areas:
            contents[CLASSES] = parquet_bytes(_pin_places(encoder.classes))
    if linker and linker.kb:
        contents |= kb_files(linker.kb if linker.config.has_vectors else replace(linker.kb, vectors=None))
    if model.areas:
        contents[REGIONS] = parquet_bytes(model.areas.to_table())
    if model.accounts and len(table := model.accounts.table):
        pins = _pin_places(table["place"].to_numpy()).select(pl.when(table["place"] != REST).then(pl.col("lat", "lon")))
        contents[ACCOUNTS] = parquet_bytes(table.drop("place").hstack(pins))
    if model.census is not None:
        contents[CENSUS] = parquet_bytes(_pin_places(model.census["place"].to_numpy()).hstack([model.census["users"]]))
    arrays = {f"{group}.{name}": np.ascontiguousarray(a) for group, own in groups.items() for name, a in own.items()}
    weights = safetensors.numpy.save(arrays)
    # The manifest is put in place first and the weights last, so this shows whether the rest are of one model.
    manifest["weights_crc32"] = zlib.crc32(weights)
    if model.encoder:
        contents[CARD] = model_card(manifest).encode()
    return {MANIFEST: json.dumps(manifest, indent=1).encode() + b"\n", **contents, WEIGHTS: weights}


def fingerprint(model: Model) -> str:
    arrays = [*model.ranker.values(), *([model.encoder.head] if model.encoder else [])]
    arrays += [np.ones(1), *model.accounts.columns.values()] if model.accounts else []
    parts = sorted(array.tobytes() for array in arrays)
    if linker := model.linker:
        parts += (
            linker.config.model_dump_json(exclude={"kb", "districts"}).encode(),
            str(linker.kb and linker.kb.about["digest"]).encode(),
        )
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


@functools.cache
def builtin_model() -> Model:
    return load_model()


def load_model(path: object = None) -> Model:
    """With no path, the built-in model."""
    folder = Location.of(files("geo_ray") / "builtin" if path is None else path)
    if not (folder / MANIFEST).exists():
        raise UsageError(f"{path} is not a model: it has no {MANIFEST}. `geo-ray train` makes one.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["version"] > FORMAT_VERSION:
            raise UsageError(f"{path} was made by a later geo-ray (format {manifest['version']}). Upgrade geo-ray.")
        return _read_model(manifest, folder)
    except UsageError:
        raise
    except UNREADABLE as error:
        raise UsageError(f"The model in {path} is damaged ({error}). Copy or train it again.") from error


def _read_model(manifest: dict[str, Any], folder: Location) -> Model:
    groups: dict[str, dict[str, np.ndarray]] = {}
    weights = (folder / WEIGHTS).read_bytes()
    if "weights_crc32" in manifest and manifest["weights_crc32"] != zlib.crc32(weights):
        raise ValueError(f"its weights do not belong to its {MANIFEST}")
    for key, values in safetensors.numpy.load(weights).items():
        group, _, name = key.partition(".")
        groups.setdefault(group, {})[name] = values
    areas = encoder = linker = None
    if manifest.get("entities"):
        # Before format 4, no model read districts.
        entities = EntitiesConfig(**{"districts": False, **manifest["entities"]})
        linker = Linker(entities, load_kb(folder) if manifest["has_kb"] else None)
    if manifest["has_regions"]:
        from geo_ray.places.regions.areas import Areas

        areas = Areas.from_table((folder / REGIONS).read_parquet())
    if manifest["encoder"]:
        classes = site_rows(areas) if areas else _find_places((folder / CLASSES).read_parquet())
        # Before format 3, all tokens counted alike.
        config = EncoderConfig(**{"rarity": 0, **manifest["encoder"]})
        pretrained = dict((folder / PRETRAINED).read_parquet().iter_rows()) if config.kind == "transformer" else {}
        vocabulary, head = groups["slot"]["vocabulary"], groups["slot"]["head"]
        encoder = Encoder(config, vocabulary, pretrained, entity_width(linker), classes, groups["encoder"], head)
        encoder = replace(encoder, is_handle=groups["slot"].get("is_handle"))
    priors = Priors(manifest["adoption"], groups["trust"])
    # Format 1 had no graph. Its ranker is only narrower.
    accounts = None if manifest.get("accounts") is None else _read_accounts(folder / ACCOUNTS, manifest["accounts"])
    ranker, calibration, unit = groups.get("ranker", {}), manifest["calibration"], manifest["unit"]
    census = (folder / CENSUS).read_parquet() if manifest.get("has_census") else None
    census = None if census is None else census.select("users", place=_find_places(census))
    return Model(priors, ranker, calibration, unit, encoder, areas, accounts, manifest["training"], linker, census)


def _read_accounts(file: Location, rows: int) -> Accounts:
    if not rows:
        return Accounts.of()
    table = file.read_parquet()
    pins = table.select("lat", "lon").drop_nulls().unique()
    pins = pins.with_columns(place=gazetteer().nearest_town(pins["lat"].to_numpy(), pins["lon"].to_numpy()))
    return Accounts.of(table.join(pins, ["lat", "lon"], "left").with_columns(pl.col("place").fill_null(REST)))


def _pin_places(rows: np.ndarray) -> pl.DataFrame:
    """By level and position, which outlast the gazetteer's row numbers."""
    places = gazetteer().places
    return pl.DataFrame({"level": places.level[rows], "lat": places.lat[rows], "lon": places.lon[rows]})


def _find_places(pins: pl.DataFrame) -> np.ndarray:
    earth = gazetteer()
    level, town = pins["level"].to_numpy(), earth.nearest_town(pins["lat"].to_numpy(), pins["lon"].to_numpy())
    state, country = earth.places.state[town], earth.places.country[town]
    choices = np.where(state >= 0, state, country), country, earth.world
    return np.select([level == STATE, level == COUNTRY, level == WORLD], choices, town)
