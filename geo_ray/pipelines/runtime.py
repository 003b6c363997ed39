"""Join the cluster that the user gave, or start a private Ray that keeps to this machine."""

import logging
import os
import secrets
import shutil
import signal
import site
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from geo_ray.cache import cache_root
from geo_ray.config import RuntimeConfig
from geo_ray.errors import EXPECTED, Outage, UsageError
from geo_ray.pipelines.lock import is_alive, sign_of_life
from geo_ray.progress import progress

# Set in the private Ray's driver and workers.
PRIVATE_FOLDER = "GEO_RAY_PRIVATE_FOLDER"
ALIVE = "driver.alive"
# More than this spills to disk.
STORE_BYTES_PER_CPU = 400 << 20
# A worker holds several copies of a block while it cuts it into buckets.
BLOCK_BYTES, SHUFFLE_BATCH_BYTES = 32 << 20, 96 << 20
# Ray's sockets go below its folder, and a socket's path must be short.
LONGEST_TEMP_PATH = 20


def cluster_is_given(config: RuntimeConfig) -> bool:
    running = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    return bool(running or config.address or os.environ.get("RAY_ADDRESS"))


@contextmanager
def ray_runtime(config: RuntimeConfig) -> Iterator[None]:
    import ray

    on_stop = signal.getsignal(signal.SIGTERM)
    with ExitStack() as stack:
        if not cluster_is_given(config):
            stack.enter_context(_private_ray())
        elif not ray.is_initialized():
            _join(config.address)
            stack.callback(ray.shutdown)
        if threading.current_thread() is threading.main_thread() and on_stop is signal.default_int_handler:
            # Ray puts in its own handler, which prints a stack dump.
            signal.signal(signal.SIGTERM, on_stop)
        stack.enter_context(_data_settings())
        stack.enter_context(plain_errors())
        yield


@contextmanager
def plain_errors() -> Iterator[None]:
    """Ray wraps what a worker raises in tracebacks. Only a fault in the code deserves them."""
    try:
        yield
    except Exception as error:
        if not (kinds := sys.modules.get("ray.exceptions")) or not isinstance(error, kinds.RayError):
            raise
        cause: Any = error
        while isinstance(cause, kinds.RayTaskError):
            cause = cause.cause
        if isinstance(cause, kinds.RayError):
            reason = " ".join(str(cause).split())[:300]
            raise Outage(f"Ray failed: {reason}\nThe same command takes up the work again.") from error
        if isinstance(cause, EXPECTED):
            raise cause from None
        raise


def _join(address: str | None) -> None:
    import ray

    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ray.exceptions.AuthenticationError) as error:
        raise UsageError(f"Cannot join the Ray cluster at {address or os.environ['RAY_ADDRESS']}: {error}") from error


@contextmanager
def _private_ray() -> Iterator[None]:
    import ray
    from ray._private import ray_constants
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    parent = tempfile.gettempdir()
    folder = Path(tempfile.mkdtemp(prefix="geo-ray-", dir=parent if len(parent) <= LONGEST_TEMP_PATH else "/tmp"))
    _remove_abandoned(folder.parent)
    # With this file in its HOME, Ray does not probe cloud metadata addresses.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.enter_context(sign_of_life(folder / ALIVE))
        stack.callback(AuthenticationTokenLoader.instance().reset_cache)
        stack.enter_context(patch.dict(os.environ, _keep_to_this_machine(folder)))
        # Ray read its variable when it was imported.
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.callback(ray.shutdown)
        AuthenticationTokenLoader.instance().reset_cache()
        with progress("Starting Ray"), patch.dict(os.environ, _moved_home(folder)):
            ray.init(
                "local",
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
                object_store_memory=_store_bytes(),
                _temp_dir=str(folder),
                # Otherwise a worker idles for two seconds each time that the store is full.
                _system_config={"oom_grace_period_s": 0},
            )
        yield


def _remove_abandoned(parent: Path) -> None:
    """A run that was killed leaves what it spilled, which holds post text."""
    for sign in parent.glob(f"geo-ray-*/{ALIVE}"):
        if is_alive(sign) is False:
            shutil.rmtree(sign.parent, ignore_errors=True)


def _store_bytes() -> int:
    from ray._common.utils import get_system_memory
    from ray._private.utils import get_num_cpus

    return int(min(STORE_BYTES_PER_CPU * max(get_num_cpus(), 2), get_system_memory() / 4))


def _keep_to_this_machine(folder: Path) -> dict[str, str]:
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    return {
        PRIVATE_FOLDER: str(folder),
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
    }


def _moved_home(folder: Path) -> dict[str, str]:
    """A private HOME for Ray's processes, from which the user's caches and credentials are still found."""
    home = Path.home()
    usual = {
        "XDG_CACHE_HOME": home / ".cache",
        "PYTHONUSERBASE": site.getuserbase(),
        "AWS_CONFIG_FILE": home / ".aws/config",
        "AWS_SHARED_CREDENTIALS_FILE": home / ".aws/credentials",
    }
    kept = {name: os.environ.get(name, str(path)) for name, path in usual.items()}
    return {**kept, "GEO_RAY_CACHE": str(cache_root()), "HOME": str(folder)}


@contextmanager
def _data_settings() -> Iterator[None]:
    """Tune Ray Data for this work, and keep Ray's logs out of sight, until the work is done."""
    import ray.data
    import ray.train

    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = False
    context.raise_original_map_exception = True
    context.print_on_execution_start = False
    # Each stage's result is kept whole and spills to disk, so waiting for room in the store would only idle CPUs.
    context.override_object_store_memory_limit_fraction = 1e6
    # Ray's own gigabyte is more than a small machine's store holds.
    context.shuffle_input_batch_bytes = SHUFFLE_BATCH_BYTES
    context.target_max_block_size = BLOCK_BYTES
    context.execution_options.preserve_order = True
    with ExitStack() as stack:
        stack.enter_context(ray.data.DataContext.current(context))
        stack.enter_context(patch("ray._private.worker._worker_logs_enabled", False, create=True))
        for logger in map(logging.getLogger, ("ray", "ray.data", "ray.train")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield
