"""Ray is only told that it has a GPU, so this shows where the work is sent, and not that it runs there."""

import os
import tempfile
from pathlib import Path

import polars as pl
import ray

from geo_ray.config import RuntimeConfig
from geo_ray.pipelines import cluster, ddp
from geo_ray.pipelines.on_ray import ACTORS_PER_GPU, RayShards
from geo_ray.pipelines.runtime import ALIVE, LONGEST_TEMP_PATH, ray_runtime


def test_heavy_work_goes_to_a_few_actors_that_share_the_gpu(monkeypatch):
    parent = tempfile.gettempdir() if len(tempfile.gettempdir()) <= LONGEST_TEMP_PATH else "/tmp"
    abandoned = Path(tempfile.mkdtemp(prefix="geo-ray-", dir=parent))
    (abandoned / ALIVE).touch()

    def where(rows):
        return pl.DataFrame({"process": os.getpid(), "gpus": len(ray.get_gpu_ids())})

    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"GPU": 1}')
    with ray_runtime(RuntimeConfig()):
        heavy, light = (RayShards.numbered(range(8), 8).pooled(own).run(where).collect() for own in (True, False))
        assert heavy["gpus"].to_list() == [1] * 8 and heavy["process"].n_unique() <= ACTORS_PER_GPU
        assert light["gpus"].to_list() == [0] * 8

        monkeypatch.setattr(ray, "cluster_resources", lambda: {"CPU": 2})
        assert cluster.gpus_within_reach() == 0
        monkeypatch.setattr("ray._private.state.state.get_max_resources_from_cluster_config", lambda: {"GPU": 2})
        scaling, workers, _ = ddp.plan_workers(None, 1000, cluster.gpus_within_reach())
        assert scaling.use_gpu and workers == 2
    assert not abandoned.exists()
