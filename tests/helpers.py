import json

import polars as pl
from polars.testing import assert_frame_equal
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from geo_ray.config import load_config
from geo_ray.pipelines.engine import THREADS
from geo_ray.posts.archive import open_archive
from geo_ray.posts.copies import distinct_posts
from geo_ray.storage import Location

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
    folder = Location.of(folder)
    rows = pl.concat((folder / name).read_parquet() for name in folder.names() if name.endswith(".parquet"))
    return rows.sort(rows.columns[0])


def same_rows(one, other):
    assert_frame_equal(one.sort(one.columns[0]), other.sort(one.columns[0]), check_exact=True, check_dtypes=False)


def deletion(post, user=None):
    return {"delete": {"status": {"id_str": post["id_str"], "user_id_str": user}}}


def scrub(user, up_to):
    return {"scrub_geo": {"user_id_str": user, "up_to_status_id_str": str(up_to)}}


def scalars(folder):
    """As TensorBoard reads them."""
    events = EventAccumulator(str(folder)).Reload()
    return {tag: [own.value for own in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
