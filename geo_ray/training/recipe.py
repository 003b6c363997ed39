"""The encoder, then the ranker, then calibration, then a report on users that none of them saw."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl
import torch

from geo_ray.config import Config
from geo_ray.decoding.outcomes import calibrate
from geo_ray.evaluation.metrics import measure
from geo_ray.features.candidates import feature_count
from geo_ray.features.dropout import SEVERITIES, with_fields_dropped
from geo_ray.features.evidence import KINDS
from geo_ray.features.targets import place_labels
from geo_ray.lacking_fields import fields_leant_on
from geo_ray.models.ranker import Ranker
from geo_ray.places.gazetteer import gazetteer
from geo_ray.posts.holdout import CALIBRATION, DEV, FIT, folds
from geo_ray.progress import progress
from geo_ray.saved_model import Model, builtin_model
from geo_ray.scorer import Scorer
from geo_ray.shards import Stage
from geo_ray.training.accounts import tally_accounts
from geo_ray.training.census import census_of
from geo_ray.training.encoder import Watcher, train_encoders
from geo_ray.training.graph_rounds import hidden_labels, told, told_by_fold
from geo_ray.training.journal import Journal
from geo_ray.training.loop import Lesson, Trainer, Weights, train_here
from geo_ray.training.materials import Materials
from geo_ray.training.prepare import Prepared

MOST_HELD_OUT, MOST_COUNTRIES = 100_000, 8
# Enough for a ranker whose answers only serve as votes.
FIRST_RANKER_EXAMPLES = 10_000
RECORDED = {"labels", "encoder", "entities", "evidence", "graph", "ranker", "train"}
_PATHS = {"labels": {"file"}, "graph": {"known_users"}, "entities": {"kb"}}


def make_model(
    prepared: Prepared,
    materials: Materials,
    config: Config,
    trainer: Trainer,
    journal: Journal,
    watcher: Watcher | None = None,
) -> Model:
    start = replace(builtin_model(), calibration={}, unit=prepared.unit, areas=prepared.areas, accounts=None)
    start = replace(
        start, linker=materials.linker, census=census_of(prepared, Scorer(start)) if config.evidence.enabled else None
    )
    encoders = train_encoders(prepared, materials, config, _noting(trainer, journal, "encoder"), watcher)
    # Member k never saw the labels of fold k, so it meets those users as it would meet strangers.
    model, *members = (replace(start, encoder=encoder) for encoder in encoders)
    saved_accounts = None
    if config.uses_graph:
        with progress("Tallying the accounts that users mention"):
            saved_accounts, *tables = tally_accounts(prepared, hidden_labels(prepared, len(members)), config.graph)
        model, *members = (replace(own, accounts=table) for own, table in zip([model, *members], tables, strict=True))
        if prepared.everyone:
            first = _train_ranker(prepared, members, config, train_here, FIRST_RANKER_EXAMPLES, with_copies=False)
            prepared = told_by_fold(prepared, [replace(member, ranker=first) for member in members])
    # It is small and its examples are capped, so starting workers would take longer than training it.
    here = _noting(train_here, journal, "ranker")
    ranker = _train_ranker(prepared, members, config, here, config.ranker.max_examples) if members else {}
    model, *members = (replace(own, ranker=ranker) for own in (model, *members))

    with progress("Calibrating and scoring"):
        judge = _out_of_fold(members or [model], Scorer.judge)
        held_out = prepared.having(CALIBRATION, most=MOST_HELD_OUT).map(judge).collect()
        model = replace(model, calibration=calibrate(held_out) if len(held_out) else {})
        dev = told(prepared.having(DEV, most=MOST_HELD_OUT), prepared, model)
        outcomes = dev.map(Scorer(model).judge).collect()
    training: dict[str, Any] = {
        "examples": prepared.counts[FIT] + prepared.counts[CALIBRATION],
        "settings": config.model_dump(mode="json", include=RECORDED, exclude=_PATHS),
        "data": _describe_data(prepared),
        "leans_on": fields_leant_on(config, prepared.tallies.shares_filled()),
        "dev": {"by": prepared.unit, **measure(outcomes)} if len(outcomes) else None,
    }
    journal.note_figures(training["dev"] or {})
    return replace(model, accounts=saved_accounts, training=training)


def _noting(trainer: Trainer, journal: Journal, name: str) -> Trainer:
    """The first lesson is the model's own, and each other leaves out a fold."""

    def train(lessons: Sequence[Lesson], task: str) -> list[Weights]:
        names = (f"{name} without fold {number}" if number else name for number in range(len(lessons)))
        return trainer([replace(own, note_losses=partial(journal.note_losses, next(names))) for own in lessons], task)

    return train


def _describe_data(prepared: Prepared) -> dict[str, Any]:
    def countries(rows: pl.DataFrame) -> pl.DataFrame:
        return gazetteer().descriptions["country"].gather(place_labels(rows, prepared.areas).place).value_counts()

    counts = prepared.having(FIT, CALIBRATION, most=MOST_HELD_OUT).map(countries).collect().group_by("country").sum()
    shares = counts.select("country", (pl.col("count") / pl.sum("count")).round(2)).sort(-pl.col("count"), "country")
    tallies = prepared.tallies
    months = sorted(tallies.counted("months"))
    return {
        "posts": tallies.total("posts"),
        "formats": sorted(tallies.counted("formats")),
        "months": months[:1] + months[-1:],
        "filled": {name: round(share, 2) for name, share in tallies.shares_filled().items()},
        "countries": dict(shares.head(MOST_COUNTRIES).filter(pl.col("count") > 0).iter_rows()),
    }


def _train_ranker(
    prepared: Prepared, members: list[Model], config: Config, trainer: Trainer, most: int, with_copies: bool = True
) -> dict:
    """It starts from the built-in ranker, so that a small corpus need only teach it about the encoder."""

    def examples(scorer: Scorer, rows: pl.DataFrame) -> pl.DataFrame:
        return scorer.ranking_examples(with_fields_dropped(rows, config.ranker.field_dropout) if with_copies else rows)

    def new_ranker() -> Ranker:
        start = {name: torch.tensor(weights) for name, weights in members[0].ranker.items()}
        return Ranker.extending(start, feature_count(len(KINDS)))

    with progress("Listing candidate places"):
        ranked = prepared.having(FIT, most=most).map(_out_of_fold(members, examples)).kept()
    count = min(prepared.counts[FIT], most) * (1 + with_copies * len(SEVERITIES))
    return trainer(
        [Lesson(new_ranker, ranked.blocks(), count, config.ranker, config.train.seed)], "Training the ranker"
    )[0]


def _out_of_fold(members: Sequence[Model], stage: Callable[[Scorer, pl.DataFrame], pl.DataFrame]) -> Stage:
    """A stage in which each user meets the member that never saw their label."""
    scorers = [Scorer(member) for member in members]

    def run(rows: pl.DataFrame) -> pl.DataFrame:
        fold = folds(rows, len(scorers))
        return pl.concat(stage(scorers[number], rows.filter(fold == number)) for number in sorted(set(fold)))

    return run
