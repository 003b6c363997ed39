"""What goes with a model: its card and its log, and a copy with no account in it."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import geo_ray
from geo_ray.features.bag import hashed_bags
from geo_ray.features.fusion import FusionVocabulary
from geo_ray.features.reading import Reading
from geo_ray.pipelines.share import share_model
from geo_ray.posts.contacts import account_of
from geo_ray.posts.records import read_records
from geo_ray.posts.synthetic import synthetic_tweets
from tests.helpers import scalars, snapshot

STORED = Path(__file__).parent / "stored"
TWEETS = list(synthetic_tweets(1500, geotagging=0.8))
HANDLES = sorted({own["text"].split()[0] for own in TWEETS if own["text"][0] == "@"})


def test_the_card_has_the_data_the_settings_the_figures_and_the_limits(model_folder, trained):
    card, training = (model_folder / "README.md").read_text(), trained.model.training
    assert f"{len(TWEETS):,} posts (Twitter v1.1), from 2020-02 to 2020-03" in card and "mostly in: US " in card
    assert "    encoder.folds = 2" in card and f"| within 161 km | {training['dev']['acc161']:.1f}% |" in card
    assert "not typical" in card and "hashes of accounts" in card and str(model_folder.parent) not in card


def test_tensorboard_reads_the_losses_and_the_figures(model_folder, trained):
    logged = scalars(model_folder)
    assert logged.keys() >= {"loss/encoder", "loss/encoder without fold 2", "loss/ranker"}
    assert np.mean(logged["loss/encoder"][-5:]) < logged["loss/encoder"][0]
    assert logged["dev/acc161"] == pytest.approx([trained.model.training["dev"]["acc161"]])


def test_a_shared_copy_knows_no_account_and_is_otherwise_the_same(tmp_path, model_folder, trained):
    share_model(str(model_folder), str(tmp_path / "copy"))
    copy, mentions = geo_ray.load(tmp_path / "copy"), [{"text": own} for own in HANDLES]
    tokens = hashed_bags(Reading(read_records(mentions, trained.config.input)))[3][1]
    accounts = account_of(pl.Series([*HANDLES, *(own["user"]["id_str"] for own in TWEETS)])).to_numpy()
    for locator, knows in (trained, True), (copy, False):
        assert np.isin(tokens, locator.model.encoder.vocabulary).any() == knows
        assert locator.model.accounts.has(accounts).any() == knows
        assert (locator.locate(mentions).confidence.nunique() > 1) == knows
    assert not copy.model.encoder.weights["embeddings"][copy.model.encoder.is_handle].any()
    plain = [
        {"text": own["text"], "user_location": own["user"]["location"]}
        for own in TWEETS[:200]
        if "@" not in own["text"]
    ]
    assert copy.locate(plain).equals(trained.locate(plain))
    assert "Every account was taken out" in (tmp_path / "copy/README.md").read_text()


def test_a_shared_fusion_network_has_no_network(tmp_path):
    share_model(str(STORED / "model-2-fusion"), str(tmp_path / "copy"))
    posts = [{"text": f"hello {own}"} for own in HANDLES]
    before, after = (geo_ray.load(own) for own in (STORED / "model-2-fusion", tmp_path / "copy"))
    assert before.locate(posts).confidence.nunique() > 1 == after.locate(posts).confidence.nunique()
    encoder = after.model.encoder
    assert not encoder.weights["fields.network.embedding.weight"].any()
    gone = ~np.isin(before.model.encoder.vocabulary, encoder.vocabulary)
    assert gone.sum() == FusionVocabulary(encoder.vocabulary).sizes["network"] - 1


def test_sharing_harms_no_model_and_promises_nothing_that_it_cannot_keep(tmp_path, model_folder):
    before = snapshot(model_folder)
    with pytest.raises(geo_ray.UsageError, match="folder of its own"):
        share_model(str(model_folder), str(model_folder), overwrite=True)
    with pytest.raises(geo_ray.UsageError, match="Train it again"):
        share_model(str(STORED / "model-2"), str(tmp_path / "copy"))
    share_model(str(STORED / "model-3-bert"), str(tmp_path / "copy"))
    with pytest.raises(geo_ray.UsageError, match="--replace"):
        share_model(str(model_folder), str(tmp_path / "copy"))
    assert snapshot(model_folder) == before
