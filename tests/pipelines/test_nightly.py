"""However an archive got to be what it is, its output is that of a run from scratch."""

import gzip
import json
import os
import random
import shutil
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import geo_ray
from geo_ray import shards
from geo_ray.pipelines.locate import locate_archive
from geo_ray.pipelines.nightly import buckets
from geo_ray.posts.synthetic import synthetic_tweets
from geo_ray.storage import Location
from tests.helpers import as_lines, deletion, gps, read_output, same_rows, scrub, snapshot, tweet, write_lines

TWEETS = random.Random(0).sample(list(synthetic_tweets(300, geotagging=0.2)), 800)
FUSION = Path(__file__).parents[1] / "stored/model-2-fusion"


@pytest.fixture(autouse=True)
def tiny_buckets(monkeypatch):
    monkeypatch.setattr(shards, "LARGEST_BUCKET", 100)
    monkeypatch.setattr(shards, "SMALLEST_BUCKET", 100)
    monkeypatch.setattr(buckets, "MOST_SEGMENTS", 4)


@pytest.fixture
def night(tmp_path):
    def run(inputs=("in",), replace=False, model=None, **options):
        locator = geo_ray.load(model, **options, settings={"runtime.posts_per_save": 100, "runtime.engine": "process"})
        return locate_archive([str(tmp_path / own) for own in inputs], str(tmp_path / "out"), locator, replace)

    return run


def add(tmp_path, name, records):
    return write_lines(tmp_path / "in" / name, records)


def ids_in(record):
    return {record["id_str"], record["user"]["id_str"]} if "text" in record else {record.get("data", {}).get("id")}


def stored_words(tmp_path):
    """All that the state holds, as text."""
    tables = [file for file in (tmp_path / "_geo-ray-state").rglob("*") if file.is_file()]
    found = (
        pl.read_parquet(own).write_ndjson() if own.read_bytes()[:4] == b"PAR1" else own.read_text() for own in tables
    )
    return "".join(found)


@pytest.mark.parametrize(("model", "by"), [(None, "user"), (None, "post"), (None, "author"), (FUSION, "user")])
def test_any_run_of_changes_ends_as_a_run_from_scratch(tmp_path, night, model, by):
    chance, files, excluded = random.Random(by), {"first": TWEETS[:40]}, set()

    def some_notices():
        posts = chance.sample([post for own in files.values() for post in own if "text" in post], 10)
        tagged = chance.sample([post for post in TWEETS if post["coordinates"]], 10)
        scrubs = [scrub(post["user"]["id_str"], post["id_str"]) for post in tagged]
        return [*scrubs, *(deletion(post, chance.choice([post["user"]["id_str"], None])) for post in posts)]

    def some_profiles():
        users = (post["user"]["id_str"] for post in chance.sample(TWEETS, 30))
        return [
            {"data": {"id": user, "username": "a", "description": chance.choice(["Leeds", "Lima"])}} for user in users
        ]

    for step in range(16):
        change, other = chance.choice(["add", "add", "notices", "grow", "drop", "exclude"]), chance.choice(list(files))
        if step in (8, 11):
            files[str(step)] = some_profiles()
        elif change == "add" or step < 3:
            files[str(step)] = chance.sample(TWEETS, chance.choice([5, 250]))
        elif change == "notices":
            files[str(step)] = some_notices()
        elif change == "grow":
            files[other] = files[other][3:] + chance.sample(TWEETS, 20) + some_notices()
        elif change == "exclude":
            excluded |= {own for post in chance.sample(TWEETS, 5) for own in (post["id_str"],)}
            excluded |= {post["user"]["id_str"] for post in chance.sample(TWEETS, 5)}
        elif other != "first":
            del files[other]
            (tmp_path / "in" / other).unlink()
        for name, records in files.items():
            if not (file := tmp_path / "in" / name).exists() or file.read_bytes() != as_lines(records):
                add(tmp_path, name, records)
        (tmp_path / "exclude.txt").write_text("\n".join(excluded))

        night(model=model, by=by, exclude=tmp_path / "exclude.txt")
        records = [own for records in files.values() for own in records]
        wanted = [own for own in records if not excluded & ids_in(own)]
        same_rows(read_output(tmp_path / "out"), pl.from_pandas(geo_ray.load(model).locate(wanted, by)))
    assert json.loads((tmp_path / "out/_manifest.json").read_text())["buckets"] > 2


@pytest.mark.parametrize(("by", "scored"), [("post", 3), ("user", 2)])
def test_only_what_is_new_is_parsed_and_scored(tmp_path, night, monkeypatch, by, scored):
    add(tmp_path, "day-1/a.jsonl", TWEETS)
    night(by=by)
    add(tmp_path, "day-2/b.jsonl", [tweet(1), tweet(2), tweet(3, TWEETS[0]["user"]["id_str"])])
    opened, open_file = set(), Location.open
    monkeypatch.setattr(Location, "open", lambda file, *a, **k: opened.add(file.name) or open_file(file, *a, **k))
    run = night(by=by).run
    assert (run["files_read"], run["files_unchanged"], run["scored"]) == (1, 1, scored)
    assert "b.jsonl" in opened and "a.jsonl" not in opened

    parts = {part: part.stat().st_mtime_ns for part in (tmp_path / "out").glob("*.parquet")}
    idle = night(by=by)
    assert (idle.run["files_read"], idle.run["scored"], idle.counts["rows"].sum()) == (
        0,
        0,
        len(read_output(tmp_path / "out")),
    )
    assert parts == {part: part.stat().st_mtime_ns for part in parts}
    runs = [json.loads(line) for line in (tmp_path / "out/_runs").read_text().splitlines()]
    assert [own["run"]["files_read"] for own in runs] == [1, 1, 0] and runs[0]["run"]["seconds"]["reading"] > 0


def test_a_change_is_seen_though_the_file_keeps_its_size_and_time(tmp_path, night):
    before = add(tmp_path, "a.jsonl", [tweet(location="Leeds")]).stat()
    night()
    os.utime(add(tmp_path, "a.jsonl", [tweet(location="Lagos")]), ns=(before.st_atime_ns, before.st_mtime_ns))
    night()
    assert read_output(tmp_path / "out")["city"].to_list() == ["Lagos"]


@pytest.mark.parametrize("by", ["user", "post"])
@pytest.mark.parametrize("way", ["user", "post", "handle", "notice", "bare notice", "file"])
def test_what_is_forgotten_leaves_the_state_too(tmp_path, night, by, way):
    secret = tweet(987654321987, "555444333222", "my secret", "Hidden Valley")
    add(tmp_path, "a.jsonl", TWEETS[:50])
    add(tmp_path, "b.jsonl", [secret, TWEETS[50]])
    night(by=by)
    assert "my secret" in stored_words(tmp_path) and b"my secret" not in b"".join(snapshot(tmp_path / "out").values())

    listed = {"user": "555444333222", "post": "987654321987", "handle": "@HANDLE_555444333222"}
    (tmp_path / "exclude.txt").write_text(listed.get(way, ""))
    if "notice" in way:
        add(tmp_path, "c.jsonl", [deletion(secret, "555444333222" if way == "notice" else None)])
    elif way == "file":
        (tmp_path / "in/b.jsonl").unlink()
    assert night(by=by, exclude=tmp_path / "exclude.txt").run["posts_forgotten"] == 1 + (way == "file")
    assert "555444333222" not in read_output(tmp_path / "out")["user_id"]
    assert not any(word in stored_words(tmp_path) for word in ("my secret", "Hidden Valley", "555444333222"))


def test_a_post_is_back_once_the_notice_that_deleted_it_is_gone(tmp_path, night):
    add(tmp_path, "a.jsonl", [tweet(1), tweet(2)])
    notice = add(tmp_path, "b.jsonl", [deletion(tweet(1), "7")])
    assert night(by="post").counts["rows"].sum() == 1
    notice.unlink()
    assert night(by="post").counts["rows"].sum() == 2


@pytest.mark.parametrize("by", ["user", "post"])
def test_a_scrubbed_geotag_leaves_the_state_and_is_back_once_the_notice_is_gone(tmp_path, night, by):
    add(tmp_path, "a.jsonl", [tweet(1, **gps(53.87654, -1.5))])
    assert night(by=by).counts["source"].item() == "geotag" and "53.87654" in stored_words(tmp_path)
    notice = add(tmp_path, "b.jsonl", [scrub("7", 1)])
    assert night(by=by).counts["source"].item() == "model" and "53.87654" not in stored_words(tmp_path)
    notice.unlink()
    assert night(by=by).counts["source"].item() == "geotag"


def test_forgetting_everyone_leaves_an_empty_table(tmp_path, night):
    add(tmp_path, "a.jsonl", [tweet(text="my secret")])
    night()
    columns = list(pd.read_parquet(tmp_path / "out"))
    (tmp_path / "exclude.txt").write_text("7")
    night(exclude=tmp_path / "exclude.txt")
    rows = pd.read_parquet(tmp_path / "out")
    assert rows.empty and list(rows) == columns and "my secret" not in stored_words(tmp_path)


@pytest.mark.parametrize("loses_state", [False, True])
def test_the_excluded_come_back_only_when_that_is_asked_for(tmp_path, night, loses_state):
    add(tmp_path, "a.jsonl", [tweet(1), tweet(2, "8")])
    (tmp_path / "exclude.txt").write_text("8")
    night(exclude=tmp_path / "exclude.txt")
    if loses_state:
        shutil.rmtree(tmp_path / "_geo-ray-state")
    with pytest.raises(geo_ray.UsageError, match="would come back"):
        night()
    assert len(read_output(tmp_path / "out")) == 1
    night(replace=True)
    assert len(read_output(tmp_path / "out")) == 2


@pytest.mark.parametrize("mishap", ["unmounted", "missing", "written to since", "mostly gone", "left out", "emptied"])
def test_input_that_has_vanished_is_an_error_and_no_purge(tmp_path, night, mishap):
    files = [add(tmp_path, f"{number}.jsonl", [tweet(number)]) for number in range(12)]
    write_lines(tmp_path / "more/a.jsonl", TWEETS[:1] if mishap != "emptied" else [])
    night(["in", "more"], by="post")
    before = snapshot(tmp_path / "out")
    for file in files[mishap == "mostly gone" :] if mishap != "left out" else []:
        file.write_bytes(b"") if mishap == "emptied" else file.unlink()
    if mishap == "missing":
        (tmp_path / "in").rmdir()
    elif mishap == "written to since":
        add(tmp_path, "new.jsonl", [tweet(99)])
    with pytest.raises(geo_ray.UsageError, match=r"unmounted|no file or folder|not among the inputs|no posts"):
        night(["in"] if mishap == "left out" else ["in", "more"], by="post")
    assert snapshot(tmp_path / "out") == before


def test_a_list_of_files_may_grow(tmp_path, night):
    for number in 1, 2:
        add(tmp_path, f"{number}.jsonl", [tweet(number)])
    night(["in/1.jsonl"], by="post")
    assert night(["in/1.jsonl", "in/2.jsonl"], by="post").run["files_read"] == 1


def test_a_file_that_is_cut_short_is_tried_again(tmp_path, night):
    whole = gzip.compress(as_lines(TWEETS))
    file = add(tmp_path, "a.jsonl.gz", [whole[: len(whole) // 2]])
    for _ in range(2):
        done = night(by="post")
        assert done.tallies.damage and done.run["files_read"] == 1 and not (tmp_path / "out/_SUCCESS").exists()
    file.write_bytes(whole)
    assert night(by="post").counts["rows"].sum() == len(TWEETS) and (tmp_path / "out/_SUCCESS").exists()


def test_another_model_needs_replace_and_parses_nothing(tmp_path, night, model_folder, trained):
    add(tmp_path, "a.jsonl", TWEETS)
    night()
    with pytest.raises(geo_ray.UsageError, match="differs in: model"):
        night(model=model_folder)
    assert night(model=model_folder, replace=True).run["files_read"] == 0
    same_rows(read_output(tmp_path / "out"), pl.from_pandas(trained.locate(TWEETS)))
    night(model=model_folder, by="post", replace=True)
    same_rows(read_output(tmp_path / "out"), pl.from_pandas(trained.locate(TWEETS, "post")))


def test_users_that_turn_up_late_in_an_archive_are_found(tmp_path, night, builtin):
    add(tmp_path, "a.csv", [b"text\n", b"hello from Leeds\n" * 900])
    add(tmp_path, "b.jsonl", TWEETS)
    assert night().by == "user"
    same_rows(read_output(tmp_path / "out"), pl.from_pandas(builtin.locate(TWEETS)))


def test_rows_that_are_named_by_their_file_follow_its_name(tmp_path, night):
    add(tmp_path, "one/a.csv", [b"text\nhello\n"])
    night()
    add(tmp_path, "two/a.csv", [b"text\nhello\n"])
    night()
    assert read_output(tmp_path / "out")["post_id"].to_list() == ["one/a.csv:2", "two/a.csv:2"]


@pytest.mark.parametrize(
    "pattern", ["out/*.parquet", "_*/*/posts/*", "_*/*/scored/*", "_*/*/ledger.json", "_*/*/excluded"]
)
def test_a_damaged_state_or_output_is_made_again(tmp_path, night, pattern):
    add(tmp_path, "a.jsonl", TWEETS)
    night()
    rows = read_output(tmp_path / "out")
    next(tmp_path.glob(pattern)).write_bytes(b"PAR1 no more")
    (tmp_path / "out/_SUCCESS").unlink(missing_ok=True) if "scored" in pattern else None
    night()
    same_rows(read_output(tmp_path / "out"), rows)


def test_the_state_is_private_and_never_in_the_output(tmp_path, night):
    add(tmp_path, "a.jsonl", [tweet()])
    with pytest.raises(geo_ray.UsageError, match="must be outside"):
        night(state=tmp_path / "out/state")
    state = Path(str(night(state=tmp_path / "in").state))
    assert state.parent == tmp_path / "in/_geo-ray-state" and state.stat().st_mode & 0o077 == 0
    assert night(["in/**"], state=tmp_path / "in").tallies.total("posts") == 1
