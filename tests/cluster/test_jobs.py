"""The jobs, on three nodes that share only an S3 server. GEO_RAY_TEST_KILLS sets how many kills there are."""

import os
import random
import tempfile
import time

import polars as pl
import pytest

import geo_ray
from geo_ray.posts.synthetic import synthetic_tweets
from tests.cluster.nodes import CAN_MOUNT, Cluster, kill, wait_for
from tests.helpers import QUICK, TINY_FUSION, as_lines, read_output, same_rows

TWEETS = random.Random(0).sample(list(synthetic_tweets(8000, geotagging=0.2)), 22_000)
KILLS = int(os.environ.get("GEO_RAY_TEST_KILLS", 2))


@pytest.fixture(scope="module")
def cluster(s3_server, builtin):
    builtin.locate([{"text": "so that there is a cache to copy"}])
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        cluster = Cluster(folder)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


def settings(chosen):
    return [f"--set={key}={str(value).lower()}" for key, value in chosen.items()]


def upload(bucket, tweets, first=0, files=2):
    for number in range(files):
        (bucket / f"in/{first + number}.jsonl").write_bytes(as_lines(tweets[number::files]))


@pytest.mark.slow
def test_train_outlives_a_worker_and_tune_and_locate_follow(cluster, bucket):
    """Some of the fusion network's fields are empty here, which DDP must bear."""
    upload(bucket, TWEETS[:4000])
    chosen = settings({**TINY_FUSION, "encoder.epochs": 12, "runtime.checkpoint_seconds": 0})
    job = cluster.submit("train", f"{bucket}/in", "--out", f"{bucket}/model", "--preset", "fusion-wnut", *chosen)
    wait_for(lambda: bucket.fs.glob(f"{bucket.path}/_geo-ray-state/train-*/*") or job.poll() is not None)
    workers = cluster.processes("ray::RayTrainWorker")
    assert len(workers) == 2, job.communicate()[0]
    kill(workers[0])
    said = job.communicate(timeout=600)[0]
    assert job.returncode == 0 and "within 161 km" in said, said
    locator = geo_ray.load(f"{bucket}/model")
    assert locator.model.training["dev"]["acc161"] > 35

    job = cluster.submit("locate", f"{bucket}/in", "--model", f"{bucket}/model", "--out", f"{bucket}/out")
    assert wait_for(lambda: cluster.processes("ray::MapWorker") or job.poll() is not None) is not True
    said = job.communicate(timeout=600)[0]
    assert job.returncode == 0, said
    same_rows(read_output(bucket / "out"), pl.from_pandas(locator.locate(TWEETS[:4000])))

    (cluster.head_folder / "grid.toml").write_text("encoder.width = [4, 8]\nevidence.enabled = false")
    status, said = cluster.run(
        "tune", f"{bucket}/in", "--grid", "grid.toml", "--out", f"{bucket}/sweep", *settings(QUICK)
    )
    assert status == 0 and "lists 2 trials" in said and "Using the prepared data" in said, said
    assert geo_ray.load(f"{bucket}/sweep/best").model.encoder.config.width in (4, 8)


def test_a_failure_is_a_failed_job(cluster, bucket):
    (bucket / "in/t.csv").write_bytes(b"id,text\n1.23E+18,hi\n")
    status, said = cluster.run("locate", f"{bucket}/in", "--out", f"{bucket}/out")
    assert status != 0 and "t.csv, line 2" in said and "Traceback" not in said, said


@pytest.mark.skipif(not CAN_MOUNT, reason="the nodes cannot be given folders of their own")
@pytest.mark.slow
def test_an_output_that_only_the_head_sees_is_refused(cluster, bucket):
    upload(bucket, TWEETS[:10])
    status, said = cluster.run("locate", f"{bucket}/in", "--out", "only-here")
    assert status != 0 and "every node must see it" in said and "Traceback" not in said, said


def test_locate_loses_and_doubles_no_row_whatever_is_killed(cluster, bucket, builtin):
    chance, posts = random.Random(1), 0
    command = "locate", f"{bucket}/in", "--out", f"{bucket}/out", "--set=runtime.posts_per_save=3000"
    for night in range(KILLS):
        before, posts = posts, len(TWEETS) * (night + 1) // KILLS
        upload(bucket, TWEETS[before:posts], first=2 * night)
        victim, job = ["node", "worker", "driver"][night % 3], cluster.submit(*command)
        wait_for(lambda job=job: cluster.processes("ray::", "Map") or job.poll() is not None)
        time.sleep(chance.uniform(0, 3))
        if victim == "node":
            cluster.stop(cluster.workers.pop(chance.randrange(2)))
            cluster.workers.append(cluster.add_worker())
        elif victim == "driver":
            kill(*cluster.processes("python", "jobs/locate.py"))
        else:
            busy = wait_for(lambda job=job: cluster.processes("ray::", "Map") or job.poll() is not None)
            kill(*([] if busy is True else [chance.choice(busy)]))
        was_running = job.poll() is None
        said = job.communicate(timeout=600)[0]
        print(f"Killed a {victim} {'during' if was_running else 'after'} a run that ended with {job.returncode}.")
        if victim == "driver":
            status, said = cluster.run(*command)
        assert (status if victim == "driver" else job.returncode) == 0, said
        same_rows(read_output(bucket / "out"), pl.from_pandas(builtin.locate(TWEETS[:posts])))
