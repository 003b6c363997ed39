"""Time a command, and watch the memory of every process that it starts.

python benchmarks/measure.py geo-ray train DATA/world-2020/train --out model
"""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    driver: float  # the gigabytes of the commands' own processes


def measure(*commands: list[str], watch_memory: bool = True, quiet: bool = True) -> Cost:
    """Run commands side by side. Memory is the peak sum of PSS, which counts Ray's object store once."""
    output = subprocess.DEVNULL if quiet else None
    started = time.perf_counter()
    running = [subprocess.Popen(command, stdout=output, stderr=output) for command in commands]
    done, samples = threading.Event(), [(0, 0)]

    def watch() -> None:
        pause = 0.2
        while watch_memory and not done.wait(pause):
            began = time.thread_time()
            sizes = {process.pid: _memory(process) for process in psutil.Process().children(recursive=True)}
            samples.append((sum(sizes.values()), sum(sizes.get(process.pid, 0) for process in running)))
            # Reading PSS is slow, so it is held to a twentieth of one core.
            pause = max(0.2, 20 * (time.thread_time() - began))

    threading.Thread(target=watch, daemon=True).start()
    statuses = [process.wait() for process in running]
    done.set()
    if any(statuses):
        sys.exit(f"Failed: {commands}")
    return Cost(time.perf_counter() - started, *(max(own) / 1e9 for own in zip(*samples, strict=True)))


def _memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_full_info().pss
    return 0


if __name__ == "__main__":
    cost = measure(sys.argv[1:], quiet=False)
    print(f"{cost.seconds:.1f} s, {cost.gigabytes:.2f} GB")
