"""`train`: the encoder, then the ranker, then calibration, then a report on users that none of them saw."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import torch

from geo_ray.arrays import to_table
from geo_ray.config import Config
from geo_ray.decoding.outcomes import calibrate
from geo_ray.errors import UsageError
from geo_ray.evaluation.metrics import measure
from geo_ray.features.candidates import feature_count
from geo_ray.features.dropout import with_fields_dropped
from geo_ray.features.evidence import KINDS
from geo_ray.features.reading import in_batches
from geo_ray.locator import choose_by, unit_of
from geo_ray.models.ranker import Ranker
from geo_ray.pipelines.ddp import fit
from geo_ray.pipelines.on_ray import RayCorpus, collect, map_frames
from geo_ray.pipelines.out_folder import OutFolder
from geo_ray.pipelines.prepare import Prepared, prepare
from geo_ray.pipelines.runtime import ray_runtime
from geo_ray.pipelines.train_encoder import train_encoders
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.regions.schemes import scheme_areas
from geo_ray.posts.archive import open_archive
from geo_ray.posts.holdout import CALIBRATION, DEV, FIT, folds
from geo_ray.posts.tally import Tallies
from geo_ray.progress import progress
from geo_ray.saved_model import FORMAT, MANIFEST, MODEL_FILES, Model, load_model, model_files
from geo_ray.scorer import Scorer
from geo_ray.storage import Location

MOST_HELD_OUT = 100_000
ROWS_AT_ONCE = 4096


def train_model(
    inputs: Sequence[str], out: str, config: Config, dev: Sequence[str] = (), overwrite: bool = False
) -> tuple[Model, Tallies]:
    folder = OutFolder(Location.of(out), MANIFEST, FORMAT, "|".join(MODEL_FILES))
    if folder.previous() and not overwrite:
        raise UsageError(f"{out} already holds a model. Choose another --out, or add --replace.")
    archive = open_archive(inputs, config.input, config.runtime.split_bytes, skip=folder.location)
    dev_archive = open_archive(dev, config.input, config.runtime.split_bytes) if dev else None
    polygons = None if config.regions.scheme == "kdtree" else scheme_areas(config.regions)
    gazetteer()

    with folder.drafting(), ray_runtime(config.runtime):
        corpus = RayCorpus(archive, config.input)
        unit = unit_of(choose_by(config.by, None, corpus.tallies.has_users))
        dev_corpus = RayCorpus(dev_archive, config.input) if dev_archive else None
        prepared = prepare(corpus, unit, polygons, config, dev_corpus)
        tallies = Tallies(corpus.tallies.files + (dev_corpus.tallies.files if dev_corpus else []))
        del corpus, dev_corpus

        start = replace(load_model(), calibration={}, unit=unit, areas=prepared.areas)
        members = [replace(start, encoder=encoder) for encoder in train_encoders(prepared, config)]
        ranker = _train_ranker(prepared, members[:-1], config)
        members = [replace(member, ranker=ranker) for member in members]
        with progress("Calibrating and scoring"):
            judge = _out_of_fold(members[:-1], Scorer.judge, pl.concat)
            held_out = collect(map_frames(prepared.having(CALIBRATION, most=MOST_HELD_OUT), judge))
            model = replace(members[-1], calibration=calibrate(held_out) if len(held_out) else {})
            outcomes = collect(map_frames(prepared.having(DEV, most=MOST_HELD_OUT), Scorer(model).judge))
        training = {
            "examples": prepared.counts[FIT] + prepared.counts[CALIBRATION],
            "settings": config.model_dump(mode="json", include={"encoder", "ranker", "train"}),
            "dev": {"by": unit, **measure(outcomes)} if len(outcomes) else None,
        }
        model = replace(model, training=training)
        folder.publish(model_files(model), tallies)
    return model, tallies


def _train_ranker(prepared: Prepared, members: list[Model], config: Config) -> dict[str, np.ndarray]:
    """It starts from the built-in ranker, so that a small corpus need only teach it about the encoder."""

    def examples(scorer: Scorer, rows: pl.DataFrame) -> pa.Table:
        copies = with_fields_dropped(rows, config.ranker.field_dropout)
        return pa.concat_tables(to_table(scorer.ranking_examples(batch)) for batch in in_batches(copies))

    def shuffled(tables: list[pa.Table]) -> pa.Table:
        table = pa.concat_tables(tables)
        return table.take(np.random.default_rng(config.train.seed).permutation(len(table)))

    def new_ranker(start: dict[str, np.ndarray] = members[0].ranker) -> Ranker:
        return Ranker.extending({name: torch.tensor(a) for name, a in start.items()}, feature_count(len(KINDS)))

    with progress("Listing candidate places"):
        users = prepared.having(FIT, most=config.ranker.max_examples)
        ranked = map_frames(users, _out_of_fold(members, examples, shuffled), ROWS_AT_ONCE).materialize()
    return fit(new_ranker, ranked, config.ranker, config.train, "Training the ranker")[0].weights


def _out_of_fold(
    members: list[Model], stage: Callable[[Scorer, pl.DataFrame], Any], join: Callable[[list], Any]
) -> Callable[[pl.DataFrame], Any]:
    """A stage in which each user meets the encoder that never saw their label."""
    scorers = [Scorer(member) for member in members]

    def run(rows: pl.DataFrame) -> Any:
        fold = folds(rows, len(scorers))
        return join([stage(scorer, rows.filter(fold == number)) for number, scorer in enumerate(scorers)])

    return run
