import gzip
import json

import pytest

from geo_ray.posts.synthetic import synthetic_tweets
from tests.helpers import as_lines, deletion, gps, place, read_output, tweet, write_lines


def test_inspect(run, tmp_path):
    tweets = [tweet(1, **gps(53.8, -1.5)), tweet(2, **place(53, -2, 54, -1)), tweet(3, **place(40, -96, 43, -90))]
    write_lines(tmp_path / "in/a", [*tweets, tweets[0], tweet(4), deletion(tweet(4)), b"{oops\n", {"no": "post"}])
    write_lines(tmp_path / "in/b", [b"id,user_id,body,region\n5,8,hi,Leeds\n"])
    status, out, _ = run("inspect in --column text=body")
    assert status == 0
    assert {" ".join(line.split()) for line in out.splitlines()} >= {
        "formats Twitter v1.1 (5), CSV (1)",
        "posts 4 (0% retweets)",
        "users 2",
        "dates 2020-02-01 to 2020-02-01",
        "geotagged 3 posts (75.0%), 2 users",
        "1 with a point",
        "1 with a town or a smaller place",
        "1 with only a region's name",
        "1 more have only a place over 150 km across, which is no label",
        "duplicates 1",
        "dropped 1 posts that were deleted, edited or excluded",
        "1 not valid JSON; first in a, line 7",
        "1 not a post in any format that geo-ray reads; first in a, line 8",
        "geo-ray locate in --column text=body --out located",
    }


def test_locate_warns_of_a_field_that_the_model_leans_on(run, tmp_path, model_folder):
    assert "leans on" not in run(f"locate a.jsonl --out o --model {model_folder}")[2]
    write_lines(tmp_path / "in/posts.csv", [b"user_id,text\n", b"7,hi\n" * 50])
    assert (
        "lacks: `lang` (0% of posts), `user_location` (0% of posts)."
        in run(f"locate in --out p --model {model_folder}")[2]
    )
    assert "lacks: `user_location` (0% of posts)." in run("locate in --out q")[2]
    write_lines(tmp_path / "in/users.csv", [b"user_id,location\n7,Leeds\n"])
    assert "leans on" not in run("locate in --out q")[2]


def test_a_small_state_is_scored_against_but_is_no_city(run, tmp_path):
    write_lines(tmp_path / "b.jsonl", [tweet(**place(41.1, -71.9, 42, -71.1, "admin", "Rhode Island"))])
    assert run("locate b.jsonl --out o")[0] == 0 and read_output("o")["source", "city"].row(0) == ("model", None)
    assert "On 1 users" in run("evaluate b.jsonl")[1]


def test_locate_with_options(run):
    status, out, _ = run("locate a.jsonl --out o --by author --within JP,BR --keep lang user_name")
    rows = read_output("o")
    assert status == 0 and f"Located {len(rows)} posts" in out
    assert set(rows.filter(source="model")["country"].drop_nulls()) == {"JP", "BR"}
    assert rows.columns[-2:] == ["lang", "user_name"]


def test_evaluate_prints_json_alone_and_hides_the_geotags(run):
    status, out, _ = run("evaluate a.jsonl --json")
    figures = json.loads(out)
    names = {"accuracy", "acc161", "mean_km", "median_km", "country_accuracy", "calibration_error", "brier"}
    assert status == 0 and names <= figures["intervals"].keys() <= figures.keys()
    assert 30 < figures["acc161"] < 90


def test_a_damaged_file_is_used_and_the_status_is_1(run, tmp_path):
    write_lines(tmp_path / "b.jsonl.gz", [gzip.compress(as_lines(synthetic_tweets(500, seed=1)))[:-5000]])
    status, _, err = run("locate a.jsonl b.jsonl.gz --out o")
    assert status == 1 and "b.jsonl.gz ends in the middle of line" in err
    assert len(read_output("o")) > 400 and not (tmp_path / "o/_SUCCESS").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("locate missing --out o", "no file or folder at missing"),
        ("locate a.jsonl", "--out"),
        ("locate a.jsonl --out a.jsonl", "is a file"),
        ("locate a.jsonl --out o --model nowhere", "not a model"),
        ("locate a.jsonl --out o --within Japan", "JAPAN is not a country code"),
        ("locate a.jsonl --out o --regions counties", "no file counties"),
        ("locate a.jsonl --out o --min-confidence 50", "min_confidence"),
        ("locate a.jsonl --out o --since yesterday", "since"),
        ("locate a.jsonl --out o --encoding klingon", "no encoding"),
        ("train a.jsonl --out m --set encoder.epoch=3", "Did you mean `encoder.epochs`"),
        ("train a.jsonl --out m --preset huge", "The presets are: bert, default"),
        ("train a.jsonl", "--out"),
        ("demo --out .", "holds other files"),
    ],
)
def test_bad_usage_gets_a_message_and_status_2(run, tmp_path, command, message):
    status, _, err = run(command)
    assert status == 2 and message in err
    assert [file.name for file in tmp_path.iterdir()] == ["a.jsonl"]


def test_set_overrides_the_config_file(run, tmp_path):
    (tmp_path / "c.toml").write_text('by = "post"\n[output]\nmin_confidence = 0.9\n')
    assert run("locate a.jsonl --out o --config c.toml --set output.min_confidence=0")[0] == 0
    assert "post_id" in read_output("o").columns and read_output("o")["lat"].null_count() == 0


def test_inspect_reports_and_exports_the_graph(run, tmp_path):
    status, out, _ = run("inspect . --graph g.graphml")
    assert status == 0 and "mention graph" in out and "reach a geotag" in out
    assert run("inspect . --graph g.graphml")[:2] == (0, out)
    before = (tmp_path / "a.jsonl").read_bytes()
    assert run("inspect . --graph a.jsonl")[0] == 2 and (tmp_path / "a.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("ablate a.jsonl --out o --preset default", "fusion"),
        ("tune a.jsonl --out o --grid missing.toml", "missing.toml"),
        ("train a.jsonl --out o --preset fusion-wnut --set encoder.fields=txet", "choose among text,"),
        ("train a.jsonl --out o --preset fusion-wnut --known-users k.csv", "evidence.enabled"),
        ("train a.jsonl --out o --labels missing.csv", "missing.csv"),
    ],
)
def test_bad_training_options_are_refused_at_once(run, tmp_path, command, message):
    status, _, err = run(command)
    assert status == 2 and message in err and not (tmp_path / "o").exists()


def test_with_no_input_train_uses_the_demo_archive(run, tmp_path):
    status, said, _ = run("train --set evidence.enabled=false --set runtime.engine=process")
    assert status == 0 and "trains on the synthetic demo archive" in said and "within 161 km" in said
    assert (tmp_path / "geo-ray-demo/model/model.json").exists()
