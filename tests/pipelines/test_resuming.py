"""Training reuses prepared data and checkpoints, but only those of the same data and settings."""

import pytest

import geo_ray
from geo_ray.pipelines import train as training
from geo_ray.posts.synthetic import synthetic_tweets
from geo_ray.training.checkpoints import Checkpoint
from tests.helpers import QUICK, TINY_FUSION, write_lines

TWEETS = list(synthetic_tweets(300, geotagging=0.8))
ALONE = {**QUICK, "evidence.enabled": False, "encoder.min_steps": 6, "encoder.word2vec": False}


@pytest.fixture
def train(tmp_path):
    write_lines(tmp_path / "a.jsonl", TWEETS)

    def run(out, settings=None, **options):
        chosen = {**ALONE, "runtime.engine": "process", "runtime.checkpoint_seconds": 0, **(settings or {})}
        geo_ray.train(tmp_path / "a.jsonl", tmp_path / out, settings=chosen, **options)
        return (tmp_path / out / "weights.safetensors").read_bytes()

    return run


@pytest.fixture
def saves(monkeypatch):
    """The epochs that were saved. The run is stopped after its second."""
    epochs, save = [], Checkpoint.save

    def save_and_stop(checkpoint, state):
        save(checkpoint, state)
        epochs.append(state["epochs"])
        if len(epochs) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    return epochs


@pytest.mark.parametrize("options", [{}, {"preset": "fusion-wnut", "settings": TINY_FUSION}], ids=["bag", "fusion"])
def test_a_stopped_run_goes_on_to_the_very_same_weights(tmp_path, train, saves, options):
    with pytest.raises(KeyboardInterrupt):
        train("model", **options)
    resumed = train("model", **options)
    assert saves[:4] == [1, 2, 3, 4] and not list(tmp_path.glob("_geo-ray-state/train-*"))
    assert resumed == train("other", **options)


@pytest.mark.parametrize("change", ["data", "settings", "exclude"])
def test_a_run_on_other_data_or_settings_starts_afresh(tmp_path, train, saves, change):
    with pytest.raises(KeyboardInterrupt):
        train("model")
    (tmp_path / "list").write_text(TWEETS[0]["id_str"])
    if change == "data":
        write_lines(tmp_path / "a.jsonl", TWEETS[::-1])
    train(
        "model",
        {"settings": {"encoder.learning_rate": 0.1}, "exclude": {"input.exclude": tmp_path / "list"}}.get(change),
    )
    assert saves[:4] == [1, 2, 1, 2]


def test_prepared_data_serves_any_model_until_the_data_changes(tmp_path, train, monkeypatch):
    collections, collect = [], training.collect_subjects
    monkeypatch.setattr(training, "collect_subjects", lambda *given: collections.append(1) or collect(*given))
    first = train("first")
    assert train("second") == first
    train("fusion", TINY_FUSION, preset="fusion-wnut")
    assert len(collections) == 1
    train("by-post", by="post")
    assert len(collections) == len(list(tmp_path.glob("_geo-ray-state/prepared/*"))) == 2

    user = TWEETS[0]["user"]["id_str"]
    (tmp_path / "list").write_text(user)
    forgetting = train("forgetting", exclude=tmp_path / "list")
    assert len(list(tmp_path.glob("_geo-ray-state/prepared/*"))) == 1
    write_lines(tmp_path / "a.jsonl", [post for post in TWEETS if post["user"]["id_str"] != user])
    assert train("without") == forgetting and len(collections) == 4

    max(tmp_path.glob("_geo-ray-state/prepared/*/*"), key=lambda file: file.stat().st_size).write_bytes(b"")
    assert train("again") == forgetting and len(collections) == 5


def test_a_model_that_was_only_half_replaced_is_not_used(tmp_path, train):
    train("old"), train("new", {"train.seed": 1})
    (tmp_path / "new/model.json").replace(tmp_path / "old/model.json")
    with pytest.raises(geo_ray.UsageError, match="damaged"):
        geo_ray.load(tmp_path / "old")
