"""What each released format stored, from synthetic tweets, still opens, and a model still answers as it did."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import geo_ray
from geo_ray.config import load_config
from geo_ray.pipelines.locate import locate_archive
from geo_ray.pipelines.sweep import sweep
from geo_ray.training.grids import grid_trials
from tests.helpers import gps, tweet, write_lines

STORED = Path(__file__).parent / "stored"
TOWNS = {"Leeds": (53.8, -1.55), "Lagos": (6.45, 3.39), "Chicago": (41.85, -87.65)}
ARCHIVE = [tweet(n, f"{town}{n}", location=town, **gps(*at)) for n in range(20) for town, at in TOWNS.items()]


@pytest.mark.parametrize("folder", sorted(STORED.glob("model-*/")), ids=lambda folder: folder.name)
def test_a_stored_model_answers_as_it_did(folder):
    cases = json.loads(folder.with_suffix(".json").read_text(encoding="utf-8"))
    rows = geo_ray.load(folder).locate([case["post"] for case in cases])
    assert rows.region.tolist() == [case["region"] for case in cases]
    # A later gazetteer has slightly different populations.
    assert rows.confidence.tolist() == pytest.approx([case["confidence"] for case in cases], abs=0.05)


@pytest.mark.parametrize("folder", sorted(STORED.glob("kb-*/")), ids=lambda folder: folder.name)
def test_a_stored_knowledge_base_opens(folder):
    assert geo_ray.load(kb=folder, regions="prefectures").locate([{"text": "架空の丘に着いた"}]).region[0] == "長野県"


def restore(stored, tmp_path):
    """A copy of a folder that was made from /data/archive, as if it had been made from one in `tmp_path`."""
    write_lines(tmp_path / "archive/a.jsonl", ARCHIVE)
    for record in Path(shutil.copytree(stored, tmp_path / "out")).glob("_*.json"):
        record.write_text(record.read_text().replace("/data/", f"{tmp_path}/"))
    return [str(tmp_path / "archive")], str(tmp_path / "out")


@pytest.mark.parametrize("folder", sorted(STORED.glob("output-*/")), ids=lambda folder: folder.name)
def test_a_stored_output_opens_and_the_next_night_goes_on_from_it(folder, tmp_path):
    towns = pd.read_parquet(folder).set_index("user_id").city.to_dict()
    assert len(towns) == len(ARCHIVE)
    inputs, out = restore(folder, tmp_path)
    with pytest.raises(geo_ray.UsageError, match="differs in: model"):
        locate_archive(inputs, out, geo_ray.load(STORED / "model-1"))
    write_lines(tmp_path / "archive/b.jsonl", [tweet(9, "9", location="Leeds")])
    locate_archive(inputs, out, geo_ray.load(STORED / "model-2"))
    assert pd.read_parquet(out).set_index("user_id").city.to_dict() == {**towns, "9": "Leeds"}


@pytest.mark.parametrize("folder", sorted(STORED.glob("sweep-*/")), ids=lambda folder: folder.name)
def test_a_stored_sweep_is_known_to_be_finished(folder, tmp_path):
    (tmp_path / "grid.toml").write_text("encoder.width = [2, 4]\nevidence.enabled = false")
    done = sweep(*restore(folder, tmp_path), load_config(), grid_trials(str(tmp_path / "grid.toml")))
    assert done.table["accuracy"].to_list() == pd.read_csv(folder / "trials.csv").accuracy.tolist()
    assert geo_ray.load(tmp_path / "out/best").model.encoder.config.width == done.table["encoder.width"][done.best]
