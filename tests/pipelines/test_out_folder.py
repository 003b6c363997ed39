import json

import pandas as pd
import pytest

import geo_ray
from geo_ray.pipelines.locate import locate_archive
from tests.helpers import snapshot, tweet, write_lines


@pytest.fixture
def locate(tmp_path):
    write_lines(tmp_path / "in/a.jsonl", [tweet(1), tweet(2, text="private words")])

    def run(out="out", replace=False, **options):
        return locate_archive([str(tmp_path / "in")], str(tmp_path / out), geo_ray.load(**options), replace)

    return run


def test_the_output_opens_in_pandas_and_holds_no_text(tmp_path, locate):
    write_lines(tmp_path / "in/b.jsonl", [tweet(3), b'{"text": "private words\n'])
    locate(by="post")
    rows = pd.read_parquet(tmp_path / "out")
    assert sorted(rows.post_id) == ["1", "2", "3"]
    assert json.loads((tmp_path / "out/_rejected").read_text()) == {
        "file": "b.jsonl",
        "line": 2,
        "cause": "not valid JSON",
    }
    assert json.loads((tmp_path / "out/_manifest.json").read_text())["version"] == 3
    everything = b"".join(snapshot(tmp_path / "out").values()) + rows.to_csv().encode()
    assert b"private" not in everything and b"handle_" not in everything


@pytest.mark.parametrize("name", ["notes.txt", "part-00000.parquet", "_manifest.json", "deeper/x"])
def test_someone_elses_files_are_never_replaced(tmp_path, locate, name):
    write_lines(tmp_path / "out" / name, [b"[1]"])
    before = snapshot(tmp_path)
    with pytest.raises(geo_ray.UsageError, match="Nothing was changed"):
        locate(replace=True)
    assert snapshot(tmp_path) == before


def test_other_settings_need_replace_and_a_failed_run_keeps_the_old_rows(tmp_path, locate):
    locate()
    locate()
    before = snapshot(tmp_path / "out")
    with pytest.raises(geo_ray.UsageError, match=r"differs in: by.*--replace"):
        locate(by="post")
    broken = write_lines(tmp_path / "in/b.jsonl", [tweet(), b"x\n", b"y\n"])
    with pytest.raises(geo_ray.UsageError, match="mostly broken"):
        locate(by="post", replace=True)
    assert snapshot(tmp_path / "out") == before
    broken.unlink()
    locate(by="post", replace=True)
    assert len(pd.read_parquet(tmp_path / "out")) == 2


def test_an_output_inside_the_input_is_not_read_back(locate):
    assert [locate("in/out").tallies.total("posts") for _ in range(2)] == [2, 2]


def test_a_model_is_not_replaced_unasked(model_folder):
    with pytest.raises(geo_ray.UsageError, match="--replace"):
        geo_ray.train("anything", out=model_folder)
