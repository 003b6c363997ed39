import pytest
from hypothesis import HealthCheck, settings

import geo_ray
from geo_ray.posts.synthetic import synthetic_tweets
from tests.helpers import QUICK, write_lines

settings.register_profile(
    "quick", derandomize=True, max_examples=50, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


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
