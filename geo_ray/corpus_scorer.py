"""Score users as a corpus: summarise each one, go once round the graph, and rank again those who learnt something."""

import functools

import numpy as np
import polars as pl

from geo_ray.decoding.answers import GEOTAG, Answers
from geo_ray.decoding.belief import NEAR
from geo_ray.decoding.census import count_states, states_named
from geo_ray.features.featuriser import evidence_in
from geo_ray.graph.edges import with_mentioners
from geo_ray.graph.rounds import exchange, with_replies
from geo_ray.graph.votes import CERTAIN
from geo_ray.places.regions.atlas import towns_of
from geo_ray.places.tables import TOWN
from geo_ray.posts.subjects import by_unit
from geo_ray.scorer import Scorer
from geo_ray.shards import Shards, Stage

LEAST_VOICE = 0.1


def score_users(
    posts: Shards, scorer: Scorer, users_of: Stage, summarise: Stage, finish: Stage, task: str | None
) -> Shards:
    """`users_of` takes all of some users' posts, `summarise` its result, and `finish` the summaries, with TOLD."""
    first = summarise if scorer.model.accounts else lambda users: finish(summarise(users))
    if scorer.needs_mentioners:
        gathered = posts.regroup(by_unit("user"), users_of, task and "Gathering posts")
        summaries = with_mentioners(gathered.pooled(scorer.is_heavy), first, task)
    else:
        summaries = posts.pooled(scorer.is_heavy).regroup(
            by_unit("user"), lambda own: first(users) if len(users := users_of(own)) else users, task
        )
    return round_the_graph(summaries, scorer, finish, task) if scorer.model.accounts else summaries


def round_the_graph(
    summaries: Shards, scorer: Scorer, finish: Stage, task: str | None, hearers: Shards | None = None
) -> Shards:
    """Run `finish` on the summaries, or on other `hearers`, with what the summaries' users have to tell them."""
    assert scorer.model.accounts
    voices = summaries.map(functools.partial(_voices, scorer)).kept()
    census = voices.map(lambda own: count_states(own["named_state"].to_numpy())).collect()
    shift = scorer.adapter.expectation.shift_to(census)
    shifted = (lambda rows: finish(shift.marked_on(rows))) if shift else finish
    told = exchange(voices, scorer.model.accounts)
    return with_replies(hearers or summaries, told, shifted, task and "Adding what the graph says")


def _voices(scorer: Scorer, summaries: pl.DataFrame) -> pl.DataFrame:
    """Those whose town the input states, or the evidence reaches, say so to the graph."""
    answers = Answers.of_frame(summaries)
    # Uncalibrated, since the ranker learns from these before there is a calibration.
    belief = answers.shares[:, NEAR] * (answers.shares[:, NEAR] >= LEAST_VOICE)
    weight = np.where(answers.reason_kinds[:, 0] == GEOTAG, CERTAIN, (belief * CERTAIN).clip(max=CERTAIN - 1))
    return summaries.select("user_id", "accounts", "contacts").with_columns(
        place=towns_of(answers.town, scorer.places).astype(np.int32),
        weight=(weight * (answers.level == TOWN)).astype(np.int32),
        named_state=states_named(evidence_in(summaries)),
    )
