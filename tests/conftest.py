import os
import uuid

import pytest
from hypothesis import HealthCheck, settings
from s3fs import S3FileSystem

import geo_ray
from geo_ray.config import Config
from geo_ray.entities.knowledge_base import load_kb
from geo_ray.pipelines.kb import build_kb
from geo_ray.posts.synthetic import synthetic_tweets
from geo_ray.storage import Location
from tests.helpers import QUICK, write_lines
from tests.japan import PLACES, save_tiny_bert
from tests.s3_server import S3Server

settings.register_profile(
    "quick", derandomize=True, max_examples=50, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` has two processes. One takes all that starts Ray, which waits as much as it works."""
    for item in items:
        starts_ray = "cluster" in item.fixturenames or item.path.name == "test_gpu_pool.py"
        item.add_marker(pytest.mark.xdist_group("ray" if starts_ray else "alone"))


@pytest.fixture(scope="session")
def builtin():
    return geo_ray.load()


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    archive = write_lines(folder / "train.jsonl", synthetic_tweets(1500, geotagging=0.8))
    geo_ray.train(archive, out=folder / "model", settings=QUICK)
    return folder / "model"


@pytest.fixture(scope="session")
def trained(model_folder):
    return geo_ray.load(model_folder)


@pytest.fixture(scope="session")
def kb_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kb")
    (folder / "places.csv").write_text(PLACES, encoding="utf-8")
    build_kb([str(folder / "places.csv")], str(folder / "kb"), Config())
    return folder / "kb"


@pytest.fixture(scope="session")
def kb(kb_folder):
    return load_kb(Location.of(kb_folder))


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return save_tiny_bert(tmp_path_factory.mktemp("bert") / "fast")


@pytest.fixture(scope="session")
def tiny_slow_bert(tmp_path_factory):
    return save_tiny_bert(tmp_path_factory.mktemp("bert") / "slow", is_slow=True)


@pytest.fixture(scope="session")
def s3_server():
    """moto, unless GEO_RAY_TEST_S3 gives the address of another server that takes the key and the secret `test`."""
    server = S3Server()
    with server.running() as own, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", os.environ.get("GEO_RAY_TEST_S3") or own)
        for name in "AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3":
            patch.delenv(name, raising=False)
        for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY":
            patch.setenv(name, "test")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield server


@pytest.fixture
def bucket(s3_server):
    name = f"test-{uuid.uuid4().hex[:12]}"
    S3FileSystem(skip_instance_cache=True).call_s3("create_bucket", Bucket=name)
    yield Location.of(f"s3://{name}")
    s3_server.failing = 0
