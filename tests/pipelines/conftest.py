import pytest

from geo_ray.config import RuntimeConfig
from geo_ray.pipelines.runtime import ray_runtime


@pytest.fixture(scope="module")
def cluster(model_folder):
    with ray_runtime(RuntimeConfig()):
        yield
