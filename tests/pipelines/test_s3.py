import gzip
import itertools
import os

import polars as pl
import pytest
from botocore.retries.standard import ExponentialBackoff

import geo_ray
from geo_ray.config import Config
from geo_ray.errors import Outage
from geo_ray.pipelines.kb import build_kb
from geo_ray.pipelines.locate import locate_archive
from geo_ray.posts.synthetic import synthetic_tweets
from geo_ray.s3 import S3
from tests.helpers import QUICK, as_lines, read_output, same_rows
from tests.japan import PLACES
from tests.s3_server import WRONG_KEY

TWEETS = list(synthetic_tweets(300))
only_moto = pytest.mark.skipif("GEO_RAY_TEST_S3" in os.environ, reason="it makes the server fail")


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(ExponentialBackoff, "delay_amount", lambda *_: 0)


def locate(bucket, pattern="in", **options):
    settings = {"runtime.split_bytes": 30_000, "runtime.engine": "process"}
    return locate_archive([f"{bucket}/{pattern}"], f"{bucket}/out [1]", geo_ray.load(**options, settings=settings))


@pytest.mark.parametrize("failing", [0, pytest.param(0.2, marks=only_moto)])
def test_nights_on_a_bucket(bucket, s3_server, builtin, failing):
    (bucket / "in/a.jsonl").write_bytes(as_lines(TWEETS[::3]))
    (bucket / "in/b.jsonl.gz").write_bytes(gzip.compress(as_lines(TWEETS[1::3])))
    bucket.fs.call_s3("put_object", Bucket=bucket.path, Key="in/folder/")
    s3_server.failing, s3_server.failures = failing, 0
    assert str(locate(bucket).state).startswith(f"{bucket}/_geo-ray-state/")
    (bucket / "in/c.jsonl").write_bytes(as_lines(TWEETS[2::3]))
    (bucket / "in/a.jsonl").remove_file()
    run = locate(bucket, "in/*.jsonl*").run
    assert (run["files_read"], run["files_unchanged"], run["files_gone"]) == (1, 1, 1)
    same_rows(read_output(bucket / "out [1]"), pl.from_pandas(builtin.locate(TWEETS[1::3] + TWEETS[2::3])))
    assert (bucket / "out [1]").names() == ["_SUCCESS", "_manifest.json", "_runs", "part-00000.parquet"]
    assert s3_server.failures >= 100 * failing


@only_moto
def test_a_server_that_goes_down_in_the_middle_of_a_file_costs_no_row(bucket, s3_server, monkeypatch):
    (bucket / "in/a.jsonl").write_bytes(as_lines(TWEETS))
    locate(bucket)
    rows = read_output(bucket / "out [1]")
    (bucket / "in/a.jsonl").write_bytes(as_lines(TWEETS[1:]))
    call, fetches = S3._call_s3, itertools.count()

    async def failing_late(fs, method, *defaults, **request):
        if method == "get_object" and request["Key"] == "in/a.jsonl" and next(fetches) > 3:
            raise TimeoutError
        return await call(fs, method, *defaults, **request)

    with monkeypatch.context() as patch, pytest.raises(Outage, match=r"Cannot read .*a\.jsonl"):
        patch.setattr(S3, "_call_s3", failing_late)
        patch.setattr(bucket.fs, "retries", 1)
        locate(bucket)
    same_rows(read_output(bucket / "out [1]"), rows)
    s3_server.failing = 1
    with pytest.raises(Outage, match="s3://"):
        locate(bucket)


def test_a_missing_bucket_gets_one_line_and_is_not_made(bucket, tmp_path, builtin):
    (bucket / "a.jsonl").write_bytes(as_lines(TWEETS))
    for source, out in ("s3://no-such-bucket/in", tmp_path), (bucket, "s3://no-such-bucket/out"):
        with pytest.raises(geo_ray.UsageError, match=r"^There is no bucket s3://no-such-bucket\.$"):
            locate_archive([str(source)], str(out), builtin)
    with pytest.raises(geo_ray.UsageError, match="--state"):
        locate_archive([str(bucket)], str(bucket), builtin)


@pytest.mark.parametrize(("key", "message"), [(WRONG_KEY, "credentials were refused"), (None, "No credentials")])
def test_bad_credentials_get_one_line(bucket, monkeypatch, key, message):
    monkeypatch.setattr(S3, "cachable", False)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", key or "")
    with pytest.raises(geo_ray.UsageError, match=message) as error:
        locate(bucket)
    assert "\n" not in str(error.value)


def test_a_model_and_a_knowledge_base_on_a_bucket(bucket):
    (bucket / "in/a.jsonl").write_bytes(as_lines(TWEETS))
    (bucket / "places.csv").write_bytes(PLACES.encode())
    (bucket / "vectors.txt").write_bytes("1 2\n蔵王 0.5 0.25\n".encode())
    kb = build_kb([f"{bucket}/places.csv"], f"{bucket}/kb", Config(), vectors=f"{bucket}/vectors.txt")
    assert kb.vectors.shape[1] == 2 and kb.vectors.any()
    settings = {**QUICK, "runtime.engine": "process", "runtime.checkpoint_seconds": 0}
    geo_ray.train(f"{bucket}/in", f"{bucket}/model", kb=f"{bucket}/kb", settings=settings)
    assert geo_ray.load(f"{bucket}/model").locate([{"user_location": "Leeds"}]).city[0] == "Leeds"
    assert {path.split("/")[2] for path in bucket.fs.find(f"{bucket.path}/_geo-ray-state")} == {"prepared"}
