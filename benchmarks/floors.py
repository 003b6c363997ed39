"""How far reading and scoring are from their floors, in microseconds a tweet on one core.

    python benchmarks/floors.py DATA --work FOLDER --model MODEL

Reading's floor is Arrow's parser on the same fields. Scoring's is the model's matrix products in BLAS.
"""

import os
import re
import sys
import time
from collections.abc import Callable

import numpy as np
from grow import grow
from peer_speed import parser_for

import geo_ray
from geo_ray.cli.process import tune_process
from geo_ray.config import Config
from geo_ray.features.reading import in_batches
from geo_ray.pipelines.engine import THREADS
from geo_ray.posts.archive import open_archive
from geo_ray.posts.formats.json_columns import arrow_table
from geo_ray.posts.formats.twitter_v1 import Tweet
from geo_ray.posts.subjects import subjects_of

TWEETS, REPEATS, ROWS_AT_ONCE = 50_000, 3, 512


def microseconds(work: Callable[[], object]) -> float:
    taken = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        work()
        taken.append(time.perf_counter() - started)
    return min(taken) / TWEETS * 1e6


def product(rows: int, weights: np.ndarray) -> float:
    tile = np.ones((ROWS_AT_ONCE, len(weights)), np.float32)
    return microseconds(lambda: [(tile @ weights).shape for _ in range(rows // ROWS_AT_ONCE)])


def main() -> None:
    arguments, config = parser_for(__doc__).parse_args(), Config()
    tune_process()
    (file,) = grow(arguments.data / "world-2020/train", arguments.work / "floors", TWEETS, files=1)
    archive = open_archive([str(file)], config.input, config.runtime.split_bytes)
    plain = re.sub(rb'\{"\$numberLong":"(\d+)"\}', rb"\1", file.read_bytes())
    posts = THREADS.read(archive, config.input)[0].collect()
    reading = microseconds(lambda: THREADS.read(archive, config.input)), microseconds(lambda: arrow_table(plain, Tweet))
    stages = {"reading and cleaning": reading}
    for name, path in {"built-in": None, "default": arguments.model}.items():
        locator = geo_ray.load(path)
        model, subjects = locator.model, subjects_of(posts, "post", locator.scorer.extras(by_user=False))
        listed = [locator.scorer.featuriser(batch)[1].features.shape for batch in in_batches(subjects)]
        floor = product(sum(count for _, count in listed), model.ranker["hidden"][: listed[0][0]])
        floor += product(TWEETS, model.encoder.head[:-1]) if model.encoder else 0
        stages[f"scoring by post, {name}"] = microseconds(lambda own=locator: own.locate_posts(posts)), floor
    print("| stage | µs a tweet | its floor | times the floor |\n| --- | --- | --- | --- |")
    for name, (taken, floor) in stages.items():
        print(f"| {name} | {taken:.1f} | {floor:.1f} | {taken / floor:.1f} |")


if __name__ == "__main__":
    if len(cores := os.sched_getaffinity(0)) > 1:
        # The libraries counted the cores when they were imported.
        os.sched_setaffinity(0, [min(cores)])
        os.execv(sys.executable, [sys.executable, *sys.argv])
    main()
