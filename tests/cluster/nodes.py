"""A Ray cluster of a head and two workers, as processes on loopback."""

import os
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from geo_ray.cache import cache_root

JOBS = Path(__file__).parents[2] / "jobs"
STORE_BYTES = 200_000_000
# `ray start --address` will not keep to loopback, so a worker starts as those of `ray.cluster_utils` do.
WORKER = f"""
import signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams
ports = dict(min_worker_port=0, max_worker_port=0, node_manager_port=0, dashboard_agent_listen_port=0)
node = Node(RayParams(gcs_address=sys.argv[1], num_cpus=1, object_store_memory={STORE_BYTES}, **ports), head=False)
signal.pause()
"""
UNSHARE = ["unshare", "--mount", *([] if os.getuid() == 0 else ["--map-root-user"])]
CAN_MOUNT = bool(shutil.which("unshare")) and subprocess.run([*UNSHARE, "true"], capture_output=True).returncode == 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def kill(*processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def wait_for(find, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


class Cluster:
    """Each node has its own home, cache and temporary folder. Where mounts are allowed, none sees another's."""

    def __init__(self, folder):
        self._folder, self._port, self._dashboard, self._started = Path(folder), free_port(), free_port(), 0
        self._environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
            # Only so that a dead node is noticed sooner.
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "1000",
        }
        self.head, self.workers = None, []

    def start(self):
        ports = f"--port={self._port} --dashboard-port={self._dashboard} --ray-client-server-port={free_port()}"
        store = f"--object-store-memory={STORE_BYTES} --dashboard-agent-listen-port={free_port()}"
        self.head = self._node(f"ray start --head --block --num-cpus=0 {ports} {store} --temp-dir={self._folder}/0/ray")
        wait_for(lambda: self.job("list").wait() == 0)
        self.workers = [self.add_worker(), self.add_worker()]

    def add_worker(self):
        node = self._node(shlex.join([sys.executable, "-c", WORKER, f"127.0.0.1:{self._port}"]))
        wait_for(lambda: any(own.name() == "raylet" for own in node.children(recursive=True)))
        return node

    def stop(self, *nodes):
        for node in filter(None, nodes or (*self.workers, self.head)):
            kill(*node.children(recursive=True), node)
            node.wait()

    def job(self, command, *arguments):
        words = ["ray", "job", command, f"--address=http://127.0.0.1:{self._dashboard}", *map(str, arguments)]
        return subprocess.Popen(
            words, env=self._environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def submit(self, script, *arguments):
        return self.job("submit", "--", JOBS / f"{script}.py", *arguments)

    def run(self, script, *arguments):
        """The exit status, and what was printed."""
        job = self.submit(script, *arguments)
        said = job.communicate(timeout=600)[0]
        return job.returncode, said

    def processes(self, *words):
        """Those of its own whose command line has all the words."""
        found = []
        for process in (own for node in (self.head, *self.workers) for own in node.children(recursive=True)):
            with suppress(psutil.Error):
                found += [process] * all(word in " ".join(process.cmdline()) for word in words)
        return found

    @property
    def head_folder(self):
        return self._folder / "0"

    def _node(self, start):
        home, self._started = self._folder / str(self._started), self._started + 1
        home.mkdir()
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        shutil.copytree(cache_root(), home / "cache", ignore=shutil.ignore_patterns("*.lock", "_*"))
        if CAN_MOUNT:
            hide = f"mount -t tmpfs none {self._folder} && mkdir {home} && mount --no-canonicalize --bind . {home}"
            start = shlex.join([*UNSHARE, "sh", "-c", f"{hide} && cd {home} && exec {start}"])
        own = {"HOME": str(home), "TMPDIR": str(home), "GEO_RAY_CACHE": str(home / "cache")}
        return psutil.Popen(shlex.split(start), env=self._environment | own, cwd=home, stdout=subprocess.DEVNULL)
