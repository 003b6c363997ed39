"""Score users as a corpus: summarise each one, go once round the graph, and rank again those who learnt something."""

import numpy as np
import polars as pl

from geo_ray.decoding.answers import GEOTAG, Answers
from geo_ray.decoding.belief import NEAR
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


def round_the_graph(summaries: Shards, scorer: Scorer, finish: Stage, task: str | None) -> Shards:
    return with_replies(summaries, told_by(summaries, scorer), finish, task and "Adding what the graph says")


def told_by(summaries: Shards, scorer: Scorer) -> Shards:
    """Those whose town the input states, or the evidence reaches, say so to the graph."""

    def voices(rows: pl.DataFrame) -> pl.DataFrame:
        answers = Answers.of_frame(rows)
        # Uncalibrated, since the ranker learns from these before there is a calibration.
        belief = answers.shares[:, NEAR] * (answers.shares[:, NEAR] >= LEAST_VOICE)
        weight = np.where(answers.reason_kinds[:, 0] == GEOTAG, CERTAIN, (belief * CERTAIN).clip(max=CERTAIN - 1))
        return rows.select("user_id", "accounts", "contacts").with_columns(
            place=towns_of(answers.town, scorer.places).astype(np.int32),
            weight=(weight * (answers.level == TOWN)).astype(np.int32),
        )

    assert scorer.model.accounts
    return exchange(summaries.map(voices), scorer.model.accounts)
