"""The job scripts, submitted to a head that the test starts on this machine."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import geo_ray
from geo_ray.cache import cache_root
from tests.helpers import read_output

JOBS = Path(__file__).parents[1] / "jobs"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def submit(tmp_path):
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = os.environ | {
            "HOME": home,
            "GEO_RAY_CACHE": str(cache_root()),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",
        }
        port = free_port()
        ports = f"--port={free_port()} --dashboard-port={port} --dashboard-agent-listen-port={free_port()}"
        start = f"ray start --head --block --temp-dir={home} --object-store-memory=500000000 {ports}"
        head = psutil.Popen(start.split(), env=environment, cwd=tmp_path, stdout=subprocess.DEVNULL)

        def run(*command):
            arguments = ["ray", "job", command[0], f"--address=http://127.0.0.1:{port}", *command[1:]]
            return subprocess.run(arguments, env=environment, capture_output=True, text=True, timeout=400)

        try:
            for _ in range(60):
                if run("list").returncode == 0:
                    break
                time.sleep(1)
            yield lambda *command: run("submit", "--", *command)
        finally:
            for process in [*head.children(recursive=True), head]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            head.wait()


def test_the_jobs_train_on_the_demo_archive_locate_it_and_tune(submit, tmp_path):
    trained = submit(JOBS / "train.py")
    assert trained.returncode == 0, trained.stdout + trained.stderr
    assert "trains on the synthetic demo archive" in trained.stdout and "within 161 km" in trained.stdout
    demo = tmp_path / "geo-ray-demo"
    assert geo_ray.load(demo / "model").model.training["dev"]["acc161"] > 60

    assert (
        submit(JOBS / "locate.py", demo / "archive", "--model", demo / "model", "--out", demo / "out").returncode == 0
    )
    assert len(read_output(demo / "out")) == 3000

    (tmp_path / "grid.toml").write_text("encoder.width = [4, 8]\nevidence.enabled = false")
    tuned = submit(JOBS / "tune.py", demo / "archive", "--grid", "grid.toml", "--out", demo / "sweep")
    assert tuned.returncode == 0 and "lists 2 trials" in tuned.stdout, tuned.stdout + tuned.stderr
    assert geo_ray.load(demo / "sweep/best").model.encoder.config.width in (4, 8)
    assert submit(JOBS / "locate.py", "missing", "--out", "out").returncode != 0
