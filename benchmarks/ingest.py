"""Posts read each second in every format, JSON Lines beside pandas, and one file of 2 GB.

python benchmarks/ingest.py DATA --work FOLDER
"""

import argparse
import gzip
import os
import resource
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import msgspec
from grow import grow
from measure import measure
from writers import WRITERS, Post, research
from xopen import xopen

POSTS = 50_000
REAL_BYTES = 200 << 20
LARGE_TWEETS = 660_000
REPEATS = 3


def with_geo_ray(file: str) -> int:
    from geo_ray.config import InputConfig, RuntimeConfig
    from geo_ray.pipelines.engine import THREADS
    from geo_ray.posts.archive import open_archive

    config = InputConfig()
    _, tallies = THREADS.read(open_archive([file], config, RuntimeConfig().split_bytes), config)
    assert not tallies.causes, tallies.causes
    return tallies.total("posts")


def with_pandas(file: str) -> int:
    """Only the fields that geo-ray reads are flattened, which is far quicker than `json_normalize`."""
    import pandas as pd

    tweets = pd.read_json(file, lines=True, dtype=False)
    wanted = {
        "user": ["id_str", "screen_name", "name", "location", "description", "time_zone", "utc_offset", "lang"],
        "place": ["name", "place_type", "bounding_box"],
        "coordinates": ["coordinates"],
        "entities": ["user_mentions", "urls"],
    }
    nested = {f"{name}.{key}": tweets[name].str.get(key) for name, keys in wanted.items() for key in keys}
    dates = pd.to_datetime(tweets["created_at"], format="%a %b %d %H:%M:%S %z %Y")
    return len(tweets[["id_str", "text", "lang", "source"]].assign(created_at=dates, **nested))


def time_here(reader: str, file: str) -> None:
    """The best of a few, so that imports and the disk do not count."""
    rates = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        rates.append(globals()[f"with_{reader}"](file) / (time.perf_counter() - began))
    print(max(rates))


def rate(reader: str, file: Path, cores: int) -> float:
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    command = [sys.executable, __file__, "--time", reader, str(file)]
    return float(subprocess.check_output(command, preexec_fn=lambda: os.sched_setaffinity(0, chosen)))


def as_post(tweet: dict) -> Post:
    user, box = tweet["user"], (tweet["place"] or {}).get("bounding_box")
    corners = box and box["coordinates"][0]
    return Post(
        tweet["id_str"],
        user["id_str"],
        user["screen_name"],
        datetime.strptime(tweet["created_at"], "%a %b %d %H:%M:%S %z %Y"),
        tweet["text"],
        tweet["lang"],
        "An App",
        *(user[name] for name in ("location", "description", "name")),
        point=tweet["geo"] and tuple(tweet["geo"]["coordinates"]),
        place=corners and (tweet["place"]["name"], *min(corners), *max(corners)),
        mentions=tuple((own["id_str"], own["screen_name"]) for own in tweet["entities"]["user_mentions"]),
    )


def files_to_time(data: Path, work: Path, world: Path):
    """Real records, which have many fields that are not read, and then written ones, which have few."""
    yield "v1.1, MongoDB (real)", world
    yield "the same in gzip", written(work, gzip.compress(world.read_bytes(), 1))
    real = {"v1.1": "../iowa-2017/train.jsonl.xz", "stream grab": "stream-grab-2017.json.bz2"}
    real |= {"v2 pages": "v2-pages.jsonl", "v2 flattened": "v2-flattened.jsonl", "GNIP": "gnip.jsonl"}
    for name, file in real.items():
        with xopen(data / "formats" / file, "rb") as stream:
            content = stream.read()
        yield f"{name} (real, repeated)", written(work, content * (REAL_BYTES // len(content)))
    with world.open("rb") as stream:
        posts = [as_post(msgspec.json.decode(line)) for line in stream]
    for name, write in ({name: own.write for name, own in WRITERS.items()} | {"research": research}).items():
        # A document of one record has a limit on its size.
        yield name, written(work, write(posts[: 20_000 if name == "Bluesky feed" else None]))


def written(work: Path, content: bytes) -> Path:
    (work / "file").write_bytes(content)
    return work / "file"


def formats(data: Path, work: Path, only: list[str]) -> None:
    (world,) = grow(data / "world-2020/train", work / "world", POSTS, files=1, geotagged=1)
    print("| format | MB | posts/s, one core | two cores | pandas, one core | times pandas |")
    for name, file in files_to_time(data, work, world):
        if only and not any(own in name for own in only):
            continue
        one, two = (rate("geo_ray", file, cores) for cores in (1, 2))
        peer = rate("pandas", file, 1) if name.startswith("v1.1") and "real" in name else None
        beside = f"{peer:,.0f} | {one / peer:.1f}" if peer else " | "
        print(f"| {name} | {file.stat().st_size / 1e6:,.0f} | {one:,.0f} | {two:,.0f} | {beside} |", flush=True)


def one_large_file(data: Path, work: Path) -> None:
    (file,) = grow(data / "world-2020/train", work / "large", LARGE_TWEETS, files=1, geotagged=0.01)
    size, out = file.stat().st_size / 1e9, ["--out", str(work / f"out-{time.time_ns()}")]
    commands = {
        f"reading, {REPEATS} times": [sys.executable, __file__, "--time", "geo_ray", str(file)],
        "inspect": ["geo-ray", "inspect", str(file)],
        "locate by user": ["geo-ray", "locate", str(file), *out],
        "locate by post": ["geo-ray", "locate", str(file), "--by", "post", "--replace", *out],
    }
    for name, command in commands.items():
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        cost = measure(command)
        cores = (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / cost.seconds
        print(f"{size:.1f} GB, {name}: {cost.seconds:.1f} s, {cores:.2f} cores, {cost.gigabytes:.2f} GB")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--time"]:
        time_here(*sys.argv[2:])
        sys.exit()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a folder for about 3 GB of files")
    parser.add_argument("--only", nargs="+", default=[], help="parts of the formats' names, or `large`")
    arguments = parser.parse_args()
    if arguments.only != ["large"]:
        formats(arguments.data, arguments.work, arguments.only)
    if not arguments.only or "large" in arguments.only:
        one_large_file(arguments.data, arguments.work)
