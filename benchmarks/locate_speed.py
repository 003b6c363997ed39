"""Time `geo-ray locate` beside carmen's command line, whole command against whole command.

    python benchmarks/locate_speed.py DATA --model MODEL --carmen-python PEERS/bin/python

Carmen runs as one process for each core, each on its own file. Install it with `pip install carmen`.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from grow import grow
from measure import measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds world-2020")
    parser.add_argument("--model", required=True, help="a default model, trained on world-2020/train")
    parser.add_argument("--carmen-python", default=sys.executable)
    parser.add_argument("--tweets", type=int, default=500_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        archive, out = Path(scratch, "archive"), Path(scratch, "results", "out")
        cores = len(os.sched_getaffinity(0))
        files = grow(arguments.data / "world-2020" / "train", archive, arguments.tweets, cores)
        locate = [sys.executable, "-m", "geo_ray", "locate", str(archive), "--out", str(out)]
        carmen = [arguments.carmen_python, "-m", "carmen.cli"]
        cases = {"carmen": [[*carmen, str(file), str(out / file.name)] for file in files]}
        for name, model in {"built-in": [], "default": ["--model", arguments.model]}.items():
            for by in "user", "post":
                cases[f"{name}, by {by}"] = [[*locate, *model, "--by", by]]
            cases[f"{name}, by user, on Ray"] = [[*locate, *model, "--set", "runtime.engine=ray"]]

        # The first round warms the caches and measures memory. Watching memory takes time, so it is not timed.
        costs: dict[str, list] = {name: [] for name in cases}
        for number in range(arguments.rounds + 1):
            for name, commands in cases.items():
                # With the working state, which would spare the next run its work.
                shutil.rmtree(out.parent, ignore_errors=True)
                out.mkdir(parents=True)
                costs[name].append(measure(*commands, watch_memory=number == 0))

    seconds = {name: statistics.median(cost.seconds for cost in runs[1:]) for name, runs in costs.items()}
    print(f"{arguments.tweets:,} tweets on {cores} cores; the median of {arguments.rounds} rounds\n")
    print("| case | seconds | tweets/s | times carmen | peak GB |\n| --- | --- | --- | --- | --- |")
    for name, taken in seconds.items():
        speed, ratio = arguments.tweets / taken, seconds["carmen"] / taken
        print(f"| {name} | {taken:.1f} | {speed:,.0f} | {ratio:.1f} | {costs[name][0].gigabytes:.1f} |")


if __name__ == "__main__":
    main()
