"""Time `report` on outputs of a million and ten million rows, which are drawn by population from the gazetteer.

python benchmarks/report_scale.py --work FOLDER
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
from measure import measure

from geo_ray.places.gazetteer import gazetteer

STORED = Path(__file__).parents[1] / "tests/stored/output-3"
ROWS_IN_A_PART, POSTS_OF_A_USER = 100_000, 3


def write_output(folder: Path, rows: int) -> None:
    """By post, which has users to count as well."""
    earth, chance = gazetteer(), np.random.default_rng(0)
    people = earth.places.people[earth.towns].astype(float)
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(STORED, folder)
    names = [f"part-{number:05}.parquet" for number in range(rows // ROWS_IN_A_PART)]
    for number, name in enumerate(names):
        ids = pl.int_range(ROWS_IN_A_PART, eager=True) + 10**18 + number * ROWS_IN_A_PART
        towns = chance.choice(earth.towns, ROWS_IN_A_PART, p=people / people.sum())[
            (ids // POSTS_OF_A_USER % ROWS_IN_A_PART)
        ]
        earth.descriptions[towns].rename({"name": "region"}).with_columns(
            post_id=ids.cast(pl.String),
            user_id=(ids // POSTS_OF_A_USER).cast(pl.String),
            lat=earth.places.lat[towns],
            lon=earth.places.lon[towns],
            confidence=chance.random(ROWS_IN_A_PART),
            resolution=pl.lit("city"),
            source=pl.lit("model"),
        ).write_parquet(folder / name)
    manifest = json.loads((folder / "_manifest.json").read_text()) | {"by": "post", "parts": dict.fromkeys(names, 0)}
    (folder / "_manifest.json").write_text(json.dumps(manifest))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    work = parser.parse_args().work
    for rows in 10**6, 10**7:
        write_output(work / "located", rows)
        cost = measure(["geo-ray", "report", str(work / "located"), "--out", str(page := work / f"{rows}.html")])
        print(f"{rows:,} rows: {cost.seconds:.1f} s, {cost.gigabytes:.2f} GB, page {page.stat().st_size / 1e6:.1f} MB")
