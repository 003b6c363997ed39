import re
from pathlib import Path

import ray
import yaml
from ray.autoscaler._private.util import validate_config

ROOT = Path(__file__).parents[2]
TEXT = (ROOT / "cluster.yaml").read_text()
CLUSTER = yaml.safe_load(TEXT)


def test_it_passes_rays_own_validation():
    validate_config(CLUSTER)


def test_it_has_a_cpu_head_and_workers_of_both_kinds_that_come_and_go():
    kinds = dict(CLUSTER["available_node_types"])
    assert "GPU" not in kinds.pop(CLUSTER["head_node_type"])["resources"]
    assert sorted("GPU" in own["resources"] for own in kinds.values()) == [False, True]
    assert all(own["min_workers"] == 0 < own["max_workers"] for own in kinds.values())


def test_it_opens_no_dashboard_and_holds_no_secret():
    assert re.findall(r"--dashboard-host=(\S+)", TEXT) == ["127.0.0.1"]
    assert not re.search(r"0\.0\.0\.0|security_group|AKIA|SECRET|RAY_AUTH_TOKEN", TEXT)


def test_it_sends_what_is_there_to_a_ray_that_will_do():
    assert all((ROOT / source).exists() for source in CLUSTER["file_mounts"].values() if source[0] != "~")
    least = re.search(r'"ray\[.*\]>=([\d.]+),<3"', (ROOT / "pyproject.toml").read_text())[1]
    assert set(re.findall(r"rayproject/ray:(\d+\.\d+)", TEXT)) == {least} and ray.__version__.startswith("2.")
