import json

import polars as pl

from geo_ray.config import load_config
from geo_ray.pipelines.engine import THREADS
from geo_ray.posts.archive import open_archive
from geo_ray.posts.subjects import distinct_posts

QUICK = {"encoder.folds": 2, "encoder.min_steps": 60, "ranker.epochs": 4, "ranker.min_steps": 40}
TINY_FUSION = {
    **{f"encoder.{size}": 16 for size in ("text_embedding", "network_embedding", "metadata_embedding", "lstm_size")},
    "encoder.attention_size": 32,
    "encoder.batch_size": 64,
    "encoder.learning_rate": 0.01,
}


def tweet(number=1, user="7", text="hello", location=None, **fields):
    return {
        "id_str": str(number),
        "created_at": "Sat Feb 01 00:01:36 +0000 2020",
        "text": text,
        "user": {"id_str": user, "screen_name": f"handle_{user}", "location": location},
        **fields,
    }


def gps(lat, lon):
    return {"coordinates": {"type": "Point", "coordinates": [lon, lat]}}


def place(south, west, north, east, kind="city", name=None):
    corners = [[west, south], [east, south], [east, north], [west, north]]
    return {"place": {"place_type": kind, "name": name, "bounding_box": {"coordinates": [corners]}}}


def box_feature(name, south, west, north, east):
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    return {"type": "Feature", "properties": {"name": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}}


def write_geojson(path, *features):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return str(path)


def as_lines(records):
    return b"".join(record if isinstance(record, bytes) else json.dumps(record).encode() + b"\n" for record in records)


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_lines(records))
    return path


def read(*paths, split_bytes=1 << 20, **options):
    """The distinct posts of an archive, by id, and its tallies."""
    config = load_config(**options).input
    posts, tallies = THREADS.read(open_archive([str(path) for path in paths], config, split_bytes), config)
    return distinct_posts(posts.collect()).sort("post_id"), tallies


def read_output(folder):
    rows = pl.read_parquet(f"{folder}/*.parquet")
    return rows.sort(rows.columns[0])
