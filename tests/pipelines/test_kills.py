"""Stopped at any moment, `locate` shows no row twice, and the next run ends as a clean one would."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import polars as pl
import pytest

import geo_ray
from geo_ray import shards
from geo_ray.errors import Outage
from geo_ray.pipelines import lock
from geo_ray.pipelines.locate import locate_archive
from geo_ray.posts.synthetic import synthetic_tweets
from geo_ray.storage import Location
from tests.cluster.nodes import CAN_MOUNT, UNSHARE, wait_for
from tests.helpers import deletion, read_output, same_rows, write_lines

TWEETS = random.Random(0).sample(list(synthetic_tweets(10_000, geotagging=0.1)), 28_000)
KILLS = int(os.environ.get("GEO_RAY_TEST_KILLS", 4))
LOCATE = [sys.executable, "-m", "geo_ray", "locate", "in", "--set=runtime.posts_per_save=2000"]


def check_what_a_reader_sees(folder, *finished):
    if list(folder.glob("*.parquet")):
        rows = read_output(folder)
        assert rows.to_series().is_unique().all()
        assert not (folder / "_SUCCESS").exists() or any(rows.to_series().equals(own) for own in finished)


@pytest.mark.parametrize("by", ["user", "post"])
def test_stopped_before_each_write(tmp_path, monkeypatch, by):
    """On a night that reads, forgets and moves rows to new files. Nothing can be cleared up afterwards."""
    monkeypatch.setattr(shards, "LARGEST_BUCKET", 50)
    monkeypatch.setattr(shards, "SMALLEST_BUCKET", 50)
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0)
    locator, work = geo_ray.load(by=by, settings={"runtime.engine": "process"}), tmp_path / "work"

    def run():
        return locate_archive([str(tmp_path / "in")], str(work / "out"), locator)

    write_lines(tmp_path / "in/a.jsonl", TWEETS[:40])
    run()
    old = read_output(work / "out")
    shutil.copytree(work, tmp_path / "saved")
    later = [*TWEETS[40:170], deletion(TWEETS[0], TWEETS[0]["user"]["id_str"])]
    write_lines(tmp_path / "in/b.jsonl", later)
    new = pl.from_pandas(locator.locate(TWEETS[:40] + later))
    ids = [rows.to_series().sort() for rows in (old, new)]

    def failing(change):
        def attempt(*given):
            if next(allowed, None) is None:
                raise Outage("No space left on device")
            return change(*given)

        return attempt

    for count in range(0, 1000, 1 if KILLS > 4 else 4):
        shutil.rmtree(work)
        shutil.copytree(tmp_path / "saved", work)
        with monkeypatch.context() as patch:
            allowed = iter(range(count))
            for name in "move_to", "remove_file", "remove":
                patch.setattr(Location, name, failing(getattr(Location, name)))
            try:
                run()
                break
            except Outage:
                check_what_a_reader_sees(work / "out", *ids)
        run()
        same_rows(read_output(work / "out"), new)
        assert {file.name for file in work.glob("out/[._]*")} <= {"_SUCCESS", "_manifest.json", "_runs"}
    assert count > 25


def test_killed_at_random_moments(tmp_path, builtin):
    chance, finished, posts, seconds = random.Random(0), [], 0, 0.5
    for night in range(KILLS):
        before, posts = posts, len(TWEETS) * (night + 1) // KILLS
        for number in range(2):
            write_lines(tmp_path / f"in/{night}-{number}.jsonl", TWEETS[before:posts][number::2])
        expected = pl.from_pandas(builtin.locate(TWEETS[:posts]))
        finished = [*finished[-1:], expected["user_id"].sort()]

        victim = subprocess.Popen([*LOCATE, "--out=out"], cwd=tmp_path, stdout=subprocess.DEVNULL)
        wait_for(lambda victim=victim: list(tmp_path.glob("out/_lock-*")) or victim.poll() is not None)
        time.sleep(chance.uniform(0, seconds))
        victim.kill()
        print("Killed the driver", "during a run." if victim.wait() == -signal.SIGKILL else "too late.")
        check_what_a_reader_sees(tmp_path / "out", *finished)
        locator = geo_ray.load(settings={"runtime.engine": "process"})
        seconds = max(
            seconds, locate_archive([str(tmp_path / "in")], str(tmp_path / "out"), locator).run["seconds"]["all"]
        )
        same_rows(read_output(tmp_path / "out"), expected)


@pytest.mark.skipif(not CAN_MOUNT, reason="no small disk can be mounted")
def test_a_disk_that_is_really_full(tmp_path, builtin):
    write_lines(tmp_path / "in/a.jsonl", TWEETS[:200])
    write_lines(tmp_path / "b.jsonl", TWEETS[200:9000])
    locate = f"{' '.join(LOCATE)} --out=disk/out"
    script = f"""
        mkdir disk && mount -t tmpfs -o size=400k none disk && {locate} && mv b.jsonl in || exit 9
        {locate} 2> said; echo $? > status; cp -r disk/out when-full
        mount -o remount,size=50m disk && {locate} && cp -r disk/out after
    """
    subprocess.run([*UNSHARE, "sh", "-c", script], cwd=tmp_path, check=True)
    said = (tmp_path / "said").read_text()
    assert (tmp_path / "status").read_text() == "1\n" and "No space left" in said and "Traceback" not in said
    same_rows(read_output(tmp_path / "when-full"), pl.from_pandas(builtin.locate(TWEETS[:200])))
    same_rows(read_output(tmp_path / "after"), pl.from_pandas(builtin.locate(TWEETS[:9000])))
