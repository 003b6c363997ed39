"""Prefecture accuracy with and without a knowledge base, and the two mention finders side by side.

python benchmarks/japan_accuracy.py DATA --models FOLDER [--ginza]
"""

import json
import subprocess
import time
from pathlib import Path

import numpy as np
import polars as pl
from default_accuracy import parse_arguments
from measure import GEO_RAY

from geo_ray.config import EntitiesConfig
from geo_ray.entities.finders import FINDERS
from geo_ray.entities.knowledge_base import load_kb
from geo_ray.entities.linker import FIELDS, Linker
from geo_ray.places.regions.prefectures import prefecture_areas
from geo_ray.storage import Location

MONUMENTS, REPORTS = (
    [f"japan/{name}/{split}.jsonl" for split in ("train", "dev")] for name in ("monuments", "reports-2011")
)
WORLD = "world-2020/train", "world-2020/dev.jsonl.xz"
CORPORA = {
    "monuments": (*MONUMENTS, "post"),
    "reports-2011": (*REPORTS, "post"),
    "world-2020, by post": (*WORLD, "post"),
    "world-2020, by user": (*WORLD, "user"),
}


def run(*arguments: object) -> bytes:
    return subprocess.run([*GEO_RAY, *map(str, arguments)], check=True, capture_output=True).stdout


def score(data: Path, corpus: str, model: Path | None, options: list) -> dict:
    train, dev, by = CORPORA[corpus]
    shared = "--regions", "prefectures", "--by", by, *options
    if model:
        run("train", data / train, "--dev", data / dev, "--out", model, "--replace", *shared)
        return json.loads((model / "model.json").read_text())["training"]["dev"]
    return json.loads(run("evaluate", data / dev, "--json", "--within", "JP", *shared))


def time_linkers(data: Path, kb: Path) -> None:
    print("\n| posts | dictionary, posts/s | GiNZA, posts/s | ratio |\n| --- | --- | --- | --- |")
    linkers = [Linker(EntitiesConfig(finder=finder, districts=False), load_kb(Location.of(kb))) for finder in FINDERS]
    for name in "monuments", "reports-2011":
        texts, rates = pl.read_ndjson(data / CORPORA[name][1])["text"].unique(maintain_order=True), []
        for linker in linkers:
            linker(dict.fromkeys(FIELDS, pl.Series(["東京都"])))
            fields = {**dict.fromkeys(FIELDS, texts.clear(len(texts))), "text": texts}
            started = time.perf_counter()
            linker(fields)
            rates.append(len(texts) / (time.perf_counter() - started))
        print(f"| {name} | {rates[0]:,.0f} | {rates[1]:,.0f} | {rates[0] / rates[1]:,.0f} |", flush=True)


def main() -> None:
    arguments = parse_arguments(__doc__, "--ginza")
    data, kb, areas = arguments.data, arguments.models / "kb", prefecture_areas()
    stations = pl.read_csv(data / "japan/places.csv").filter(kind="station")
    found = np.array([*areas.names, ""])[areas.holding(stations["lat"].to_numpy(), stations["lon"].to_numpy())]
    print(f"Of {len(stations):,} stations, {np.mean(found != stations['prefecture'].to_numpy()):.2%} are misplaced.\n")

    run("kb", "build", data / "japan/places.csv", "--out", kb, "--replace")
    sources = {"the gazetteer": [], "places.csv": ["--kb", kb]}
    as_the_paper = "--set", "entities.context=false", "--set", "entities.all_regions=false"
    sources["places.csv, chosen as in the paper"] = [*sources["places.csv"], *as_the_paper]
    if arguments.ginza:
        alone = [*sources["places.csv"], "--set", "entities.districts=false"]
        sources = {f"places.csv alone, {own}": [*alone, "--set", f"entities.finder={own}"] for own in FINDERS}
    print(f"| model | entities from | {' | '.join(CORPORA)} |\n|{' --- |' * (2 + len(CORPORA))}")
    for name, model in ("built-in", None), ("default", arguments.models / "japan"):
        for source, options in sources.items():
            # The linker's variants are compared on Japanese texts alone.
            chosen = list(CORPORA)[: 2 if "," in source else None]
            scores = [score(data, corpus, model, options) for corpus in chosen]
            cells = [f"{own['accuracy']:.1f} ({own['calibration_error']:.2f})" for own in scores]
            print(f"| {name} | {source} | {' | '.join([*cells, '', ''][: len(CORPORA)])} |", flush=True)
    if arguments.ginza:
        time_linkers(data, kb)


if __name__ == "__main__":
    main()
