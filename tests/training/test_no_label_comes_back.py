"""Moving one user's geotags must change nothing that the ranker is shown about that user."""

from dataclasses import replace

import numpy as np
import polars as pl

from geo_ray.config import load_config
from geo_ray.features.given import read_given
from geo_ray.graph.votes import TOLD
from geo_ray.posts.holdout import folds
from geo_ray.posts.records import read_records
from geo_ray.posts.synthetic import synthetic_tweets
from geo_ray.saved_model import load_model
from geo_ray.scorer import Scorer
from geo_ray.shards import LocalShards
from geo_ray.training.accounts import tally_accounts
from geo_ray.training.encoder import train_encoders
from geo_ray.training.graph_rounds import hidden_labels, told_by_fold
from geo_ray.training.loop import train_here
from geo_ray.training.materials import Storeroom
from geo_ray.training.prepare import collect_subjects, prepare
from tests.helpers import gps, tweet

SETTINGS = {"encoder.folds": 3, "encoder.min_steps": 5, "encoder.epochs": 2, "train.dev_share": 1e-9}
OTHERS = [str(number) for number in range(12)]


def features(tmp_path, lat, lon):
    """For each user near `me`: a direct contact, two hops by an unlabelled user, and a shared account."""
    (tmp_path / "known.csv").write_text(f"user,lat,lon\nhandle_me,{lat},{lon}\n")
    config = load_config(settings=SETTINGS, known_users=tmp_path / "known.csv")
    tweets = [
        *synthetic_tweets(300, geotagging=1),
        tweet(100, "me", "@shop " + " ".join(f"@handle_{user}" for user in OTHERS), **gps(lat, lon)),
        *(tweet(n, user, "@handle_me @shop", **(gps(41.85, -87.65) if n % 2 else {})) for n, user in enumerate(OTHERS)),
    ]
    posts, given = LocalShards([read_records(tweets, config.input)]), read_given(config)
    prepared = prepare(collect_subjects(posts, None, "user", None), "user", False, given, [config])
    encoders = train_encoders(prepared, Storeroom(prepared).materials(config), config, train_here)[1:]
    tables = tally_accounts(prepared, hidden_labels(prepared, 3), config.graph)[2:]
    members = [replace(load_model(), encoder=e, accounts=table) for e, table in zip(encoders, tables, strict=True)]
    examples = told_by_fold(prepared, members).examples.collect().filter(pl.col("user_id").is_in(["me", *OTHERS]))
    assert examples.filter(user_id="me")[TOLD].list.len().item() > 0
    return {
        user["user_id"].item(): Scorer(members[folds(user, 3)[0]]).featuriser(user)[1].features
        for user in examples.iter_slices(1)
    }


def test_a_label_reaches_other_users_and_never_its_own(tmp_path):
    before, after = features(tmp_path, 32.78, -96.81), features(tmp_path, 53.8, -1.55)
    changed = {user for user in before if not np.array_equal(before[user], after[user])}
    assert changed and "me" not in changed
