"""Time a command, and watch the memory of every process that it starts.

python benchmarks/measure.py geo-ray train DATA/world-2020/train --out model
"""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

GEO_RAY = [sys.executable, "-m", "geo_ray"]


@dataclass
class Cost:
    seconds: float = 0
    gigabytes: float = 0
    driver: float = 0  # the gigabytes of this process's own children


def measure(*commands: list, quiet: bool = True) -> Cost:
    """Run commands side by side."""
    output = subprocess.DEVNULL if quiet else None
    with watched() as cost:
        running = [subprocess.Popen(list(map(str, own)), stdout=output, stderr=output) for own in commands]
        statuses = [process.wait() for process in running]
    if any(statuses):
        sys.exit(f"Failed: {commands}")
    return cost


@contextmanager
def watched() -> Iterator[Cost]:
    """Memory is the peak sum of PSS of all that this process has started, which counts Ray's object store once."""
    cost, done, started = Cost(), threading.Event(), time.perf_counter()

    def watch() -> None:
        pause = 0.2
        while not done.wait(pause):
            began = time.thread_time()
            sizes = {process: _memory(process) / 1e9 for process in psutil.Process().children(recursive=True)}
            cost.gigabytes = max(cost.gigabytes, sum(sizes.values()))
            cost.driver = max(cost.driver, sum(sizes.get(own, 0) for own in psutil.Process().children()))
            # Reading PSS is slow, so it is held to a fiftieth of one core.
            pause = max(0.2, 50 * (time.thread_time() - began))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - started
        done.set()


def _memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_full_info().pss
    return 0


if __name__ == "__main__":
    cost = measure(sys.argv[1:], quiet=False)
    print(f"{cost.seconds:.1f} s, {cost.gigabytes:.2f} GB")
