import json

import polars as pl
import pytest

import geo_ray
from geo_ray.config import FUSION_FIELDS, load_config, with_settings
from geo_ray.pipelines import sweep as sweeping
from geo_ray.pipelines.sweep import sweep
from geo_ray.pipelines.sweep_folder import ABLATION, SweepFolder
from geo_ray.posts.synthetic import synthetic_tweets
from geo_ray.training import materials
from geo_ray.training.grids import ablation_trials, grid_trials
from tests.helpers import QUICK, TINY_FUSION, scalars, write_lines

FUSION = load_config("fusion-wnut", settings={**TINY_FUSION, "encoder.epochs": 3, "train.dev_share": 0.3})


@pytest.fixture
def archive(tmp_path):
    return [str(write_lines(tmp_path / "a.jsonl", synthetic_tweets(700, geotagging=0.9)))]


def grid(tmp_path, content):
    (tmp_path / "grid.toml").write_text(content)
    return grid_trials(str(tmp_path / "grid.toml"))


def test_table1_crosses_both_published_values_of_five_sizes():
    encoders = [with_settings(load_config("fusion-twitterus"), own.settings).encoder for own in grid_trials("table1")]
    assert len({own.model_dump_json() for own in encoders}) == 32
    assert (encoders[0], encoders[-1]) == (load_config("fusion-twitterus").encoder, load_config("fusion-wnut").encoder)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("encoder.widht = [1, 2]", "Did you mean `encoder.width`"),
        ("encoder.width = [1, 0]", "cannot be 0"),
        ("encoder.width = 3", "makes 0 trials"),
        ("train.dev_share = [0.1, 0.2]", "all trials share"),
        ("encoder.width = [1,", "Cannot read"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(tmp_path, archive, content, message):
    with pytest.raises(geo_ray.UsageError, match=message):
        sweep(archive, str(tmp_path / "out"), load_config(), grid(tmp_path, content))
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("cluster")
def test_a_sweep_prepares_once_resumes_and_leaves_its_best_model(tmp_path, archive, monkeypatch):
    trials, out = grid(tmp_path, "[encoder]\nlearning_rate = [1e-7, 0.01]\nlstm_size = [4, 8]"), tmp_path / "out"
    encodings, launched = [], []
    encode, run, record = materials._encode, sweeping.run_trials, SweepFolder.record
    monkeypatch.setattr(materials, "_encode", lambda *given: encodings.append(1) or encode(*given))
    monkeypatch.setattr(sweeping, "run_trials", lambda *given: launched.append(set(given[1])) or run(*given))

    def record_two(folder, *outcome):
        if len(folder.results) == 2:
            raise OSError("the disk is full")
        record(folder, *outcome)

    with monkeypatch.context() as failing, pytest.raises(OSError, match="disk is full"):
        failing.setattr(SweepFolder, "record", record_two)
        sweep(archive, str(out), FUSION, trials)
    first = pl.read_csv(out / "trials.csv")
    assert (len(first), len(encodings)) == (2, 1)

    done = sweep(archive, str(out), FUSION, trials)
    table = pl.read_csv(out / "trials.csv")
    assert launched == [{0, 1, 2, 3}, {0, 1, 2, 3} - set(first["trial"])]
    assert table["trial"].to_list() == [0, 1, 2, 3] and set(first.rows()) < set(table.rows())
    best = geo_ray.load(out / "best")
    assert best.model.training["dev"]["accuracy"] == table["accuracy"].max() == table["accuracy"][done.best]
    assert best.model.encoder.config.learning_rate == 0.01
    assert sorted(file.name for file in out.iterdir()) == ["_sweep.json", "best", "logs", "trials.csv", "trials.png"]
    assert (out / "trials.png").read_bytes().startswith(b"\x89PNG")
    assert scalars(out / f"logs/trial-{done.best}")["dev/accuracy"] == pytest.approx([table["accuracy"].max()])

    assert sweep(archive, str(out), FUSION, trials).table.equals(done.table) and len(launched) == 2
    with pytest.raises(geo_ray.UsageError, match="differs in: encoder"):
        sweep(archive, str(out), with_settings(FUSION, {"encoder.epochs": 4}), trials)
    write_lines(tmp_path / "a.jsonl", synthetic_tweets(600))
    with pytest.raises(geo_ray.UsageError, match="differs in: inputs"):
        sweep(archive, str(out), FUSION, trials)
    assert len(sweep(archive, str(out), FUSION, trials[3:], replace=True).table) == 1
    assert json.loads((out / "best/model.json").read_text())["encoder"]["lstm_size"] == 8


@pytest.mark.usefixtures("cluster")
@pytest.mark.slow
def test_early_stopping_ends_the_trials_that_fall_behind(tmp_path, archive):
    trials = grid(tmp_path, "encoder.learning_rate = [0.01, 0.011, 1e-7, 2e-7]")
    done = sweep(archive, str(tmp_path / "out"), with_settings(FUSION, {"tune.early_stopping": True}), trials)
    assert done.best in (0, 1) and done.table["status"][3].startswith("stopped after epoch")


@pytest.mark.usefixtures("cluster")
@pytest.mark.slow
def test_the_default_model_is_swept_with_its_data_on_ray(tmp_path, archive):
    config = load_config(settings={**QUICK, "runtime.engine": "ray"})
    done = sweep(archive, str(tmp_path / "out"), config, grid(tmp_path, "graph.enabled = [false, true]"))
    assert not done.failures and done.table["acc161"].min() > 50
    assert geo_ray.load(tmp_path / "out/best").locate([{"user_location": "Leeds"}]).city[0] == "Leeds"


def test_ablation_has_table_3_and_each_field_left_out():
    assert len(ablation_trials(FUSION)) == 2 + 2 * len(FUSION_FIELDS)
    with pytest.raises(geo_ray.UsageError, match="fusion"):
        ablation_trials(load_config())


@pytest.mark.usefixtures("cluster")
@pytest.mark.slow
def test_ablation_finds_the_field_that_tells(tmp_path, archive):
    config = with_settings(FUSION, {"encoder.fields": "location,name"})
    sweep(archive, str(tmp_path / "out"), config, ablation_trials(config), ABLATION)
    scores = dict(pl.read_csv(tmp_path / "out" / ABLATION).select("model", "acc161").rows())
    assert min(scores["only location"], scores["without name"]) > 20 + max(
        scores["only name"], scores["without location"]
    )
    assert not (tmp_path / "out/best").exists() and (tmp_path / "out/ablation.png").read_bytes().startswith(b"\x89PNG")
