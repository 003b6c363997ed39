"""Train the default model on each corpus, and score it and the built-in model on the dev users.

python benchmarks/accuracy.py DATA --models FOLDER
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from measure import measure

GEO_RAY = [sys.executable, "-m", "geo_ray"]
TRAINING = {"world-2020": "train", "iowa-2017": "train.jsonl.xz"}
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
    ("iowa-2017", "iowa-2017", ""),
    ("iowa-2017", "iowa-2017", "--set output.elsewhere=0"),
    ("world-2020", "iowa-2017", ""),
    ("iowa-2017", "world-2020", ""),
    ("iowa-2017", "world-2020", "--set output.elsewhere=0"),
    ("built-in", "world-2020", "--within JP --regions {data}/japan/prefectures.geojson"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds world-2020, iowa-2017 and japan")
    parser.add_argument("--models", type=Path, required=True, help="where to save the trained models")
    arguments = parser.parse_args()
    data, models = arguments.data, arguments.models

    for corpus, part in TRAINING.items():
        cost = measure([*GEO_RAY, "train", str(data / corpus / part), "--out", str(models / corpus), "--replace"])
        print(f"Training on {corpus}: {cost.seconds:.0f} s, {cost.gigabytes:.1f} GB", flush=True)
    print(f"\n| model | dev users of | options | {' | '.join(FIGURES)} |\n|{' --- |' * (3 + len(FIGURES))}")
    for model, corpus, options in CASES:
        command = [*GEO_RAY, "evaluate", str(data / corpus / "dev.jsonl.xz"), "--json"]
        command += [] if model == "built-in" else ["--model", str(models / model)]
        command += [word.format(data=data) for word in options.split()]
        figures = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        cells = (format(figures[name], form) for name, form in FIGURES.items())
        print(f"| {model} | {corpus} | {options.format(data='DATA')} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
