"""Train the default model on each corpus, and score it and the built-in model on other users.

python benchmarks/default_accuracy.py DATA --models FOLDER
"""

import argparse
import json
import subprocess
from pathlib import Path

from measure import GEO_RAY, measure

# What each corpus is trained on, and scored on. GeoText's own training text cannot be had.
CORPORA = {
    "world-2020": ("world-2020/train", "world-2020/dev.jsonl.xz"),
    "iowa-2017": ("iowa-2017/train.jsonl.xz", "iowa-2017/dev.jsonl.xz"),
    "geotext": ("geotext/user_info.dev.gz", "geotext/user_info.test.gz"),
}
# Each model's corpus, and further options.
MODELS = {
    **{corpus: (corpus, "") for corpus in CORPORA},
    "geotext-known-users": ("geotext", "--known-users {data}/geotext/known-users.tsv"),
    "geotext-min-3": ("geotext", "--set graph.min_users=3"),
    "geotext-no-graph": ("geotext", "--set graph.enabled=false"),
}
FIGURES = {
    "n": ",",
    "acc161": ".1f",
    "acc161_surest_half": ".1f",
    "mean_km": ",.0f",
    "median_km": ".0f",
    "calibration_error": ".3f",
}
# The model, the corpus that it is scored on, and further options.
CASES = [
    ("built-in", "world-2020", ""),
    ("built-in", "world-2020", "--by post"),
    ("world-2020", "world-2020", ""),
    ("world-2020", "world-2020", "--by post"),
    ("built-in", "iowa-2017", ""),
    ("built-in", "iowa-2017", "--alone"),
    ("iowa-2017", "iowa-2017", ""),
    ("iowa-2017", "iowa-2017", "--by post"),
    ("world-2020", "iowa-2017", ""),
    ("world-2020", "iowa-2017", "--by post"),
    ("iowa-2017", "world-2020", ""),
    ("iowa-2017", "world-2020", "--by post"),
    ("built-in", "world-2020", "--within JP --regions {data}/japan/prefectures.geojson"),
    ("built-in", "geotext", "--known-users {data}/geotext/known-users.tsv"),
    ("geotext", "geotext", ""),
    ("geotext", "geotext", "--alone"),
    ("geotext-known-users", "geotext", ""),
    ("geotext-known-users", "geotext", "--alone"),
    ("geotext-min-3", "geotext", ""),
    ("geotext-no-graph", "geotext", ""),
    ("world-2020-shared", "world-2020", ""),
    ("geotext-shared", "geotext", ""),
]


def parse_arguments(description: str, *flags: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds world-2020, iowa-2017, geotext and japan")
    parser.add_argument("--models", type=Path, required=True, help="where to save the trained models")
    for flag in flags:
        parser.add_argument(flag, action="store_true")
    return parser.parse_args()


def train(data: Path, corpus: str, out: Path, options: str) -> str:
    command = [*GEO_RAY, "train", str(data / CORPORA[corpus][0]), "--out", str(out), "--replace"]
    cost = measure([*command, *(word.format(data=data) for word in options.split())])
    return f"{cost.seconds:.0f} s, {cost.gigabytes:.1f} GB"


def evaluate(data: Path, corpus: str, model: Path | None, options: str = "") -> str:
    command = [
        *GEO_RAY,
        "evaluate",
        str(data / CORPORA[corpus][1]),
        "--json",
        *(["--model", str(model)] if model else []),
    ]
    command += [word.format(data=data) for word in options.split()]
    figures = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return " | ".join(format(figures[name], form) for name, form in FIGURES.items())


def main() -> None:
    arguments = parse_arguments(__doc__)
    data, models = arguments.data, arguments.models
    for model, (corpus, options) in MODELS.items():
        print(f"Training {model}: {train(data, corpus, models / model, options)}", flush=True)
    for model in "world-2020", "geotext":
        measure([*GEO_RAY, "share", str(models / model), "--out", str(models / f"{model}-shared"), "--replace"])
    print(f"\n| model | scored on | options | {' | '.join(FIGURES)} |\n|{' --- |' * (3 + len(FIGURES))}")
    for model, corpus, options in CASES:
        figures = evaluate(data, corpus, None if model == "built-in" else models / model, options)
        print(f"| {model} | {corpus} | {options.format(data='DATA')} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
