"""`evaluate`: hide an archive's geotags, locate it, and compare."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from geo_ray.config import EntitiesConfig, ScoredInput, Unit, with_settings
from geo_ray.corpus_scorer import score_users
from geo_ray.entities.given_links import read_links, with_links
from geo_ray.entities.linker import Linker
from geo_ray.errors import UsageError
from geo_ray.evaluation.metrics import measure
from geo_ray.evaluation.tables import by_mentions, by_region, sign_test
from geo_ray.features.given import read_labels
from geo_ray.features.reading import Reading, in_batches
from geo_ray.locator import Locator, choose_by, unit_of
from geo_ray.pipelines.engine import read_corpus
from geo_ray.pipelines.report import page_file, write_page
from geo_ray.places.gazetteer import gazetteer
from geo_ray.posts.archive import open_archive
from geo_ray.posts.holdout import owners
from geo_ray.posts.labels import IS_CHECK_IN, NO_LABELS, examples_of
from geo_ray.posts.subjects import by_unit
from geo_ray.posts.tally import Tallies
from geo_ray.posts.user_table import relabel
from geo_ray.progress import log
from geo_ray.saved_model import Model
from geo_ray.shards import Shards
from geo_ray.text.hashing import hash_exactly


def evaluate_archive(
    inputs: Sequence[str],
    locator: Locator,
    alone: bool = False,
    against: Model | None = None,
    links: str | None = None,
    report: str | None = None,
) -> tuple[dict[str, Any], Tallies]:
    """Users who are scored `alone` learn nothing from the other users of the archive."""
    config, areas = locator.config, locator.scorer.areas
    page = page_file(report) if report else None
    archive = open_archive(inputs, config.input, config.runtime.split_bytes)
    locators = [locator]
    if against:
        locators.append(Locator(against, with_settings(config, {"regions.scheme": "cities"}), areas))
    if links and not any(own.model.uses_links for own in locators):
        raise UsageError("--links is for a model that takes entities, and this one does not. Add --kb.")
    given = [_read_links(links, own) for own in locators]
    for own in locators:
        own.scorer.prepare()
    labels = read_labels(config, areas)

    with read_corpus(archive, ScoredInput(**dict(config.input)), config.runtime) as (posts, tallies):
        unit = unit_of(choose_by(config.by, locator.model.unit, tallies.has_users))
        if links and unit != "post":
            raise UsageError("--links names the mentions of single posts. Add --by post.")
        posts = posts.map(lambda own: relabel(own, labels))
        outcomes, *others = (_outcomes(posts, *own, unit, alone) for own in zip(locators, given, strict=True))
        if outcomes.is_empty():
            raise UsageError(f"There is nothing to evaluate against. {NO_LABELS}")
        for scored in zip((outcomes, *others), given, strict=True):
            _warn_of_doubts(*scored, unit)
        rescore = functools.partial(_outcomes, locator=locator, links=given[0], unit=unit, alone=alone)
        plain = _without_check_ins(posts, outcomes, rescore) if page else {}

    figures = {"by": unit, **measure(outcomes), **plain, **(by_mentions(outcomes) if unit == "post" else {})}
    figures["regions"] = by_region(outcomes, areas.names if areas else gazetteer().descriptions["title"])
    figures["named_regions"] = bool(areas and areas.are_named)
    figures |= {"against": _compare(outcomes, others[0])} if others else {}
    if page:
        from geo_ray.pages.evaluated import evaluated_page

        write_page(page, evaluated_page(figures, outcomes, areas))
    return figures, tallies


def _without_check_ins(
    posts: Shards, outcomes: pl.DataFrame, score: Callable[[Shards], pl.DataFrame]
) -> dict[str, Any]:
    """The figures for the archive as it would be without those posts: neither their words nor their geotags."""
    if len(posts.map(lambda own: own.filter(IS_CHECK_IN).select("post_id").head(1)).collect()):
        outcomes = score(posts.map(lambda own: own.filter(~IS_CHECK_IN)))
    return {"without_check_ins": measure(outcomes) if len(outcomes) else None}


def _read_links(path: str | None, locator: Locator) -> pl.DataFrame | None:
    linker = locator.model.linker
    return read_links(path, locator.config.input.encoding, linker.catalogue) if path and linker else None


def _outcomes(posts: Shards, locator: Locator, links: pl.DataFrame | None, unit: Unit, alone: bool) -> pl.DataFrame:
    scorer, accounts, rule = locator.scorer, locator.model.accounts, locator.config.labels.rule
    linker, extras = (
        scorer.model.linker or Linker(EntitiesConfig(districts=False), None),
        scorer.extras(by_user=unit == "user"),
    )
    together = unit == "user" and "contacts" in extras and not alone

    def subjects(own: pl.DataFrame) -> pl.DataFrame:
        return examples_of(own, unit, extras, rule, everyone=together)

    def judge(examples: pl.DataFrame) -> pl.DataFrame:
        examples = scorer.usable(examples)
        if links is not None:
            examples = with_links(examples, Reading(examples).field("text"), links)
        outcomes = scorer.judge(examples).with_columns(
            examples["lang"],
            subject=hash_exactly(examples[f"{unit}_id"]),
            user=hash_exactly(owners(examples)),
            is_known=accounts.locates(examples["accounts"]) if accounts and "accounts" in examples else False,
        )
        return outcomes.with_columns(mentions=_count_mentions(examples, linker)) if unit == "post" else outcomes

    if together:
        # Without votes to cast, the unlabelled users need no answer.
        summarise = scorer.summarise if accounts else lambda users: users
        return score_users(posts, scorer, subjects, summarise, judge, "Scoring").collect()
    return posts.pooled(scorer.is_heavy).regroup(by_unit(unit), lambda own: judge(subjects(own)), "Scoring").collect()


def _warn_of_doubts(outcomes: pl.DataFrame, links: pl.DataFrame | None, unit: Unit) -> None:
    if known := outcomes["is_known"].sum():
        log.warning(f"The model was given the homes behind {known:,} of these {unit}s, so the figures flatter it.")
    if links is not None and (unused := links["entity"].count() - outcomes["mentions"].sum()) > 0:
        log.warning(f"{unused:,} of the {links['entity'].count():,} given links are in no post that was scored.")


def _count_mentions(examples: pl.DataFrame, linker: Linker) -> pl.Series:
    return pl.concat(Reading(batch, linker).links.counts(len(batch)) for batch in in_batches(examples))


def _compare(outcomes: pl.DataFrame, others: pl.DataFrame) -> dict[str, Any]:
    """The other model's figures, and sign tests on what the confidence promises: the right area, or within 161 km."""
    # Posts that share an id come in the same order both times.
    own, other = (frame.sort("subject", maintain_order=True) for frame in (outcomes, others))
    if not own["subject"].equals(other["subject"]):
        raise UsageError("The two models can be scored on different subjects here. Give both one --regions.")
    figures = {**measure(other), "sign_test": sign_test(own["as_promised"], other["as_promised"])}
    if "mentions" in own:
        figures |= by_mentions(other.with_columns(own["mentions"]))
        with_mentions = (frame["as_promised"].filter(own["mentions"] > 0) for frame in (own, other))
        figures["with_mentions"]["sign_test"] = sign_test(*with_mentions)
    return figures
