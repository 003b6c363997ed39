"""Train on and locate ever larger archives, then add 1% and forget some, as a nightly job would.

    python benchmarks/scale.py DATA --work FOLDER --tweets 1000000 10000000

It needs about 1.5 GB of disk for each million tweets. An archive that is in FOLDER already is used again.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

import polars as pl
from grow import grow
from measure import GEO_RAY, measure

FILES = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds world-2020")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--tweets", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--by", nargs="+", default=["user", "post"])
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--model", help="one to use, in place of training one")
    parser.add_argument("--check", action="store_true", help="also forget, and compare with a run from scratch")
    arguments = parser.parse_args()
    print("| tweets | step | seconds | µs a tweet | peak GB | driver GB | stages |\n" + "| --- " * 7 + "|")
    for tweets in arguments.tweets:
        run_size(arguments, tweets)


def run_size(arguments: argparse.Namespace, tweets: int) -> None:
    archive, results = (arguments.work / str(tweets) / name for name in ("archive", "results"))
    if not archive.exists():
        grow(arguments.data / "world-2020/train", archive, tweets + tweets // FILES, FILES + 1, 0.01, True, ".gz")
    shutil.rmtree(results, ignore_errors=True)
    files = [archive / f"part-{number}.jsonl.gz" for number in range(FILES + 1)]

    def step(name: str, command: str, inputs: list[Path], out: str, *options: object) -> None:
        words = [*inputs, "--out", results / out, "--set", f"runtime.engine={arguments.engine}", *options]
        cost = measure([*GEO_RAY, command, *map(str, words)])
        manifest = results / out / "_manifest.json"
        stages = json.loads(manifest.read_text())["run"]["seconds"] if manifest.exists() else {}
        figures = f"{cost.seconds:.0f} | {cost.seconds / tweets * 1e6:.1f} | {cost.gigabytes:.1f} | {cost.driver:.2f}"
        timings = ", ".join(f"{stage} {seconds:.0f}" for stage, seconds in stages.items())
        print(f"| {tweets:,} | {name} | {figures} | {timings} |", flush=True)

    if not arguments.model:
        step("train", "train", files[:-1], "model")
    for by in arguments.by:
        options = "--model", arguments.model or results / "model", "--by", by
        step(f"by {by}", "locate", files[:-1], by, *options)
        step(f"by {by}, 1% more", "locate", files, by, *options)
        if arguments.check:
            ids = pl.read_parquet(results / by / "*.parquet", columns=[f"{by}_id"]).sample(1000, seed=0)
            ids.write_csv(results / "forget.csv")
            # A file that is left out, though it is still there, is forgotten only with --replace.
            options += "--exclude", results / "forget.csv", "--replace"
            step(f"by {by}, less a file and 1,000 ids", "locate", files[1:], by, *options)
            step(f"by {by}, the same from scratch", "locate", files[1:], f"fresh-{by}", *options)
            if digest_of(results / by) != digest_of(results / f"fresh-{by}"):
                sys.exit("The rows differ from those of a run from scratch.")


def digest_of(folder: Path) -> tuple[int, int]:
    """The same for the same rows, however they are ordered or divided."""
    hashes = [pl.read_parquet(part).hash_rows() for part in folder.glob("*.parquet")]
    return sum(map(len, hashes)), sum(int(own.to_numpy().sum()) for own in hashes) % 2**64


if __name__ == "__main__":
    main()
