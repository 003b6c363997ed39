"""Time geo-ray beside carmen, local-geocode and a pandas script, whole command against whole command.

    python benchmarks/peer_speed.py DATA --work FOLDER --model MODEL --peers PEERS/bin/python

A peer runs as one process for each core, each on its own file.
"""

import argparse
import json
import shutil
import statistics
import sys
import time
from pathlib import Path

from grow import SMALL, grown
from measure import GEO_RAY, Cost, measure

CALLS, QUICK_ROUNDS = 200, 5


def parser_for(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds world-2020")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--model", required=True, help="a default model, trained on world-2020/train")
    return parser


def peer_commands(python: str, name: str, files: list[Path], out: Path) -> list[list]:
    if name == "carmen's command line":
        return [[python, "-m", "carmen.cli", file, out / file.name] for file in files]
    return [
        [python, Path(__file__).with_name("peers.py"), name, file, out.parent / f"{file.stem}.seconds"]
        for file in files
    ]


def emptied(folder: Path) -> Path:
    """With any working state, which would spare the next run its work."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def timed(cases: dict[str, list[list]], rounds: int, out: Path) -> dict[str, Cost]:
    """In turn, so that a slow minute falls on all alike."""
    costs: dict[str, list[Cost]] = {name: [] for name in cases}
    for _ in range(rounds):
        for name, commands in cases.items():
            emptied(out)
            costs[name].append(measure(*commands))
    return {name: sorted(own, key=lambda cost: cost.seconds)[(rounds - 1) // 2] for name, own in costs.items()}


def one_tweet_milliseconds(model: str | None, file: Path) -> float:
    import geo_ray

    locator, taken = geo_ray.load(model), []
    for line in file.read_bytes().splitlines()[:CALLS]:
        tweet, started = json.loads(line), time.perf_counter()
        locator.locate([tweet])
        taken.append(1000 * (time.perf_counter() - started))
    return statistics.median(taken)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--peers", default=sys.executable)
    parser.add_argument("--tweets", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    out, models = arguments.work / "results", {"built-in": [], "default": ["--model", arguments.model]}

    def locating(files: list[Path]) -> dict[str, list[list]]:
        command = [*GEO_RAY, "locate", *files, "--out", out / "out"]
        return {
            f"{name}, by {by}": [[*command, *own, "--by", by]]
            for name, own in models.items()
            for by in ("post", "user")
        }

    def show(title: str, peer: str, costs: dict[str, Cost]) -> None:
        print(f"\n| {title} | seconds | times {peer} | peak GB |\n| --- | --- | --- | --- |")
        for name, cost in costs.items():
            ratio = costs[peer].seconds / cost.seconds
            print(f"| {name} | {cost.seconds:.2f} | {ratio:.2f} | {cost.gigabytes:.1f} |", flush=True)

    def beside(peer: str, files: list[Path], cases: dict[str, list[list]], rounds: int) -> dict[str, Cost]:
        return timed({peer: peer_commands(arguments.peers, peer, files, out), **cases}, rounds, out)

    few, many = (grown(arguments.data, arguments.work, tweets) for tweets in (SMALL, arguments.tweets))
    small = beside("carmen's command line", few, {**locating(few), "--help": [[*GEO_RAY, "--help"]]}, QUICK_ROUNDS)
    show(f"{SMALL:,} tweets", "carmen's command line", small)

    for name, model in {"built-in": None, "default": arguments.model}.items():
        print(f"\n`Locator.locate` on one tweet, {name}: {one_tweet_milliseconds(model, few[0]):.1f} ms")

    title, cases = f"{arguments.tweets:,} tweets", locating(many)
    by_post = {name: cases.pop(name) for name in ["built-in, by post"]}
    for peer in "carmen", "local-geocode":
        show(title, peer, costs := beside(peer, many, by_post, arguments.rounds))
        looping = max(float((arguments.work / f"{file.stem}.seconds").read_text()) for file in many)
        working = costs["built-in, by post"].seconds - small["built-in, by post"].seconds
        print(f"\nWithout start-up: {looping:.1f} s against {working:.1f} s, or {looping / working:.2f} times.")
    show(title, "carmen's command line", beside("carmen's command line", many, cases, arguments.rounds))
    show(title, "pandas", beside("pandas", many, {"inspect": [[*GEO_RAY, "inspect", *many]]}, arguments.rounds))


if __name__ == "__main__":
    main()
