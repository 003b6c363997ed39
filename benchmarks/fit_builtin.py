"""Fit the built-in model's weights on a folder of geotagged posts.

python benchmarks/fit_builtin.py DATA/world-2020/train
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import torch

from geo_ray.arrays import Ragged, to_frame
from geo_ray.config import Config, Schedule
from geo_ray.decoding.outcomes import calibrate
from geo_ray.evaluation.metrics import measure
from geo_ray.features.candidates import feature_count
from geo_ray.features.context import ContextPrior, languages_of
from geo_ray.features.dropout import with_fields_dropped
from geo_ray.features.evidence import ENCODER, KINDS
from geo_ray.features.featuriser import Priors
from geo_ray.features.name_matches import FIELDS, TRAITS, NameMatcher
from geo_ray.features.reading import Reading
from geo_ray.features.targets import place_labels
from geo_ray.graph.accounts import Accounts
from geo_ray.graph.rounds import exchange, with_replies
from geo_ray.graph.votes import CERTAIN
from geo_ray.models.batch import Batch
from geo_ray.models.ranker import Perceptron, Ranker
from geo_ray.pipelines.engine import THREADS
from geo_ray.places.distance import distance_km
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import TOWN
from geo_ray.posts.archive import open_archive
from geo_ray.posts.contacts import CONTACT_COLUMNS
from geo_ray.posts.holdout import CALIBRATION, DEV, FIT, folds, roles
from geo_ray.posts.labels import examples_of
from geo_ray.saved_model import Model, model_files
from geo_ray.scorer import Scorer
from geo_ray.shards import LocalShards
from geo_ray.training.loop import Lesson, train_here

SCHEDULE = Schedule(epochs=12, min_steps=1, batch_size=256, learning_rate=0.01, weight_decay=0.05)
TRUST_WIDTH, RANKER_WIDTH = 24, 32
RIGHT_TOWN_KM = 100
FOLDS = 8
ADOPTION_POWER, ADOPTION_PRIOR_USERS = 0.7, 2
# A short sample misses the countries that are asleep. Posting by solar hour, roughly, relative to evening.
AWAKE_BY_HOUR = {0: 0.6, 2: 0.2, 4: 0.1, 6: 0.35, 8: 0.7, 12: 0.85, 20: 1.0, 24: 0.6}


class Trust(Perceptron):
    def forward(self, batch: Batch) -> torch.Tensor:
        logits = self.score(batch["traits"].view(-1, TRAITS))
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, batch["was_right"].float())


def read_examples(folder: str, config: Config) -> pl.DataFrame:
    posts = THREADS.read(open_archive([folder], config.input, config.runtime.split_bytes), config.input)[0].collect()
    first_seen = posts.group_by("user_id").agg(pl.min("created_at"))
    examples = examples_of(posts, "user", CONTACT_COLUMNS).drop_nulls("lat").join(first_seen, on="user_id")
    examples = examples.sort("user_id")
    return examples.with_columns(role=roles(examples, config.train))


def fit(new_network: Callable[[], torch.nn.Module], examples: pl.DataFrame) -> dict[str, np.ndarray]:
    return train_here([Lesson(new_network, [examples.clone], len(examples), SCHEDULE, seed=0)], "Fitting")[0]


def told_by_geotags(users: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """Each fold of `users`, with what the geotags of the other folds and of `others` say through the graph."""

    def told(hidden: np.ndarray) -> pl.DataFrame:
        everyone = pl.concat([users, others])
        weight = np.concatenate([~hidden, np.ones(len(others), bool)]) * CERTAIN
        voices = everyone.with_columns(place=place_labels(everyone).place.astype(np.int32), weight=weight)
        replies = exchange(LocalShards([voices]), Accounts.of())
        return with_replies(LocalShards([users.filter(hidden)]), replies, lambda rows: rows).collect()

    return pl.concat(told(folds(users, FOLDS) == number) for number in range(FOLDS))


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
    contexts, _ = ContextPrior(adoption)(reading.subjects, languages_of(reading.subjects))
    found = (NameMatcher()(field, reading.tokens(field), contexts) for field in FIELDS)
    row, place, _, traits = map(np.concatenate, zip(*found, strict=True))
    km = distance_km(truth.lat[row], truth.lon[row], places.lat[place], places.lon[place])
    holds = (place == places.state[truth.place[row]]) | (place == places.country[truth.place[row]])
    was_right = np.where(places.level[place] == TOWN, km < RIGHT_TOWN_KM, holds)
    columns = {"traits": Ragged.of_matrix(traits), "was_right": was_right}
    return fit(lambda: Trust(TRAITS, TRUST_WIDTH), to_frame(columns))


def fit_builtin(examples: pl.DataFrame, config: Config) -> Model:
    fitted, calibrating, dev = (examples.filter(role=role) for role in (FIT, CALIBRATION, DEV))
    copies = with_fields_dropped(told_by_geotags(fitted, fitted.clear()), config.ranker.field_dropout)
    adoption = fit_adoption(fitted)
    model = Model(Priors(adoption, fit_trust(copies, adoption)), ranker={}, accounts=Accounts.of())
    ranked = Scorer(model).ranking_examples(copies)
    model = replace(model, ranker=fit(lambda: Ranker(feature_count(len(KINDS)), RANKER_WIDTH), ranked))
    # It has no encoder, and a ranker that starts from this one should not start with noise for it.
    model.ranker["hidden"][feature_count(ENCODER) : feature_count(ENCODER + 1)] = 0
    model = replace(model, calibration=calibrate(Scorer(model).judge(told_by_geotags(calibrating, fitted))))
    return replace(model, training={"users": len(fitted), "dev": measure(Scorer(model).judge(dev))})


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
