"""Fit the built-in model's weights on a folder of geotagged posts.

python benchmarks/fit_builtin.py DATA/world-2020/train
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import torch

from geo_ray.arrays import Ragged, from_table, to_table
from geo_ray.config import Config, Schedule
from geo_ray.decoding.outcomes import calibrate
from geo_ray.encoders import to_batch
from geo_ray.evaluation.metrics import measure
from geo_ray.features.candidates import feature_count
from geo_ray.features.context import ContextPrior
from geo_ray.features.dropout import with_fields_dropped
from geo_ray.features.evidence import ENCODER
from geo_ray.features.featuriser import Priors
from geo_ray.features.name_matches import FIELDS, TRAITS, NameMatcher
from geo_ray.features.reading import Reading
from geo_ray.features.targets import place_labels
from geo_ray.models.batch import Batch
from geo_ray.models.ranker import Perceptron, Ranker
from geo_ray.models.step import Stepper, plan
from geo_ray.places.distance import distance_km
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import TOWN
from geo_ray.posts.archive import open_archive, read_split
from geo_ray.posts.holdout import CALIBRATION, DEV, FIT, roles
from geo_ray.posts.labels import examples_of
from geo_ray.posts.tally import Tally
from geo_ray.saved_model import Model, model_files
from geo_ray.scorer import Scorer

SCHEDULE = Schedule(epochs=12, min_steps=1, batch_size=256, learning_rate=0.01, weight_decay=0.05)
TRUST_WIDTH, RANKER_WIDTH = 24, 32
RIGHT_TOWN_KM = 100
ADOPTION_POWER, ADOPTION_PRIOR_USERS = 0.7, 2
# A short sample misses the countries that are asleep. Posting by solar hour, roughly, relative to evening.
AWAKE_BY_HOUR = {0: 0.6, 2: 0.2, 4: 0.1, 6: 0.35, 8: 0.7, 12: 0.85, 20: 1.0, 24: 0.6}


class Trust(Perceptron):
    def forward(self, batch: Batch) -> torch.Tensor:
        logits = self.score(batch["traits"].view(-1, TRAITS))
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, batch["was_right"].float())


def read_examples(folder: str, config: Config) -> pl.DataFrame:
    splits = open_archive([folder], config.input, config.runtime.split_bytes).splits
    posts = pl.concat(part for split in splits for part in read_split(split, config.input, Tally(split.name)))
    first_seen = posts.group_by("user_id").agg(pl.min("created_at"))
    examples = examples_of(posts, "user").drop_nulls("lat").join(first_seen, on="user_id").sort("user_id")
    return examples.with_columns(role=roles(examples, config.train))


def fit(network: torch.nn.Module, examples: pa.Table, schedule: Schedule = SCHEDULE) -> dict[str, np.ndarray]:
    step, generator = Stepper(network, schedule, len(examples)), np.random.default_rng(0)
    batch_size, epochs, _ = plan(schedule, len(examples))
    for _ in range(epochs):
        for batch in examples.take(generator.permutation(len(examples))).combine_chunks().to_batches(batch_size):
            step(to_batch(from_table(pa.table(batch))))
    return {name: weights.numpy() for name, weights in network.state_dict().items()}


def fit_adoption(users: pl.DataFrame) -> dict[str, float]:
    earth = gazetteer()
    rows = np.array(list(earth.countries.values()))
    truth = place_labels(users)
    hour = (users["created_at"].dt.hour().to_numpy() + 0.5 + truth.lon / 15) % 24
    weight = 1 / np.interp(hour, list(AWAKE_BY_HOUR), list(AWAKE_BY_HOUR.values()))
    seen = np.bincount(earth.places.country[truth.place], weight, earth.world)[rows]
    expected = weight.sum() * earth.places.people[rows] / earth.places.people[earth.world]
    rates = ((seen + ADOPTION_PRIOR_USERS / 2) / (expected + ADOPTION_PRIOR_USERS)) ** ADOPTION_POWER
    return {code: float(f"{rate:.2g}") for code, rate in zip(earth.countries, rates, strict=True)}


def fit_trust(users: pl.DataFrame, adoption: dict[str, float]) -> dict[str, np.ndarray]:
    places, truth, reading = gazetteer().places, place_labels(users), Reading(users)
    contexts, _ = ContextPrior(adoption)(reading.subjects)
    found = (NameMatcher()(field, reading.tokens(field), contexts) for field in FIELDS)
    row, place, _, traits = map(np.concatenate, zip(*found, strict=True))
    km = distance_km(truth.lat[row], truth.lon[row], places.lat[place], places.lon[place])
    holds = (place == places.state[truth.place[row]]) | (place == places.country[truth.place[row]])
    was_right = np.where(places.level[place] == TOWN, km < RIGHT_TOWN_KM, holds)
    columns = {"traits": Ragged.of_matrix(traits), "was_right": was_right}
    return fit(Trust(TRAITS, TRUST_WIDTH), to_table(columns))


def fit_builtin(examples: pl.DataFrame, config: Config) -> Model:
    torch.manual_seed(config.train.seed)
    users = examples.filter(role=FIT)
    copies = with_fields_dropped(users, config.ranker.field_dropout)
    adoption = fit_adoption(users)
    priors = Priors(adoption, fit_trust(copies, adoption))
    ranked = Scorer(Model(priors, ranker={})).ranking_examples(copies)
    model = Model(priors, fit(Ranker(feature_count(ENCODER), RANKER_WIDTH), to_table(ranked)))
    model = replace(model, calibration=calibrate(Scorer(model).judge(examples.filter(role=CALIBRATION))))
    return replace(
        model, training={"users": len(users), "dev": measure(Scorer(model).judge(examples.filter(role=DEV)))}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "geo_ray" / "builtin")
    arguments, config = parser.parse_args(), Config()
    model = fit_builtin(read_examples(arguments.posts, config), config)
    arguments.out.mkdir(exist_ok=True)
    for name, content in model_files(model).items():
        (arguments.out / name).write_bytes(content)
    print({name: value for name, value in model.training["dev"].items() if name != "intervals"})


if __name__ == "__main__":
    main()
