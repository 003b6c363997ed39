"""Damage files of every format at random. Each must give rows or a clear error, soon and in little memory.

python benchmarks/fuzz.py --seconds 600 [FILE...]
"""

import argparse
import gzip
import random
import resource
import sys
import tempfile
import time
import traceback
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.writers import WRITERS, Post, research
from geo_ray.config import InputConfig
from geo_ray.errors import UsageError
from geo_ray.pipelines.engine import THREADS
from geo_ray.posts.archive import open_archive
from geo_ray.posts.contacts import CONTACT_COLUMNS
from geo_ray.posts.habits import HABITS
from geo_ray.posts.labels import examples_of

_NOON = datetime(2020, 2, 1, 12, tzinfo=UTC)
_PROFILE = "en", "An App", "Leeds", "Tea & cake 🍰", "Ann", "London", 3600
POSTS = [
    Post(
        "1251395730180760871", "7", "ann", _NOON, 'Hello "@bob",\n東京', *_PROFILE, (53.8, -1.5), None, (("8", "bob"),)
    ),
    Post("1251395730180760872", "8", "bob", _NOON, "Hi", *_PROFILE, None, ("Leeds", -1.75, 53.5, -1.25, 54.0)),
    Post("1251395730180760873", "9", "cy", _NOON, "Hi", retweeted=("8", "bob")),
    Post("1251395730180760874", "7", "ann", _NOON, "Bye"),
]
NOTICES = (
    b'{"delete":{"status":{"id_str":"1251395730180760874","user_id_str":"7"}}}\n{"limit":{"track":1}}\n'
    b'{"scrub_geo":{"user_id":8,"up_to_status_id":1251395730180760872}}\n'
)
VALUES = [
    *(b"null", b"true", b"0", b"-1", b"1.5", b"1e999", b"9" * 23, b"NaN", b'""', b'"x"', b'"\\ud83d"', b'"\\u0000"'),
    *(b"[]", b"{}", b"[null]", b"[[]]", b"[{}]", b'{"id":{}}'),
]
NOISE = [
    *VALUES,
    *(bytes([own]) for own in b'{}[]",:;\\\n\r\t\0\xff '),
    b"\xef\xbb\xbf",
    b"[" * 5000,
    b'{"a":' * 300,
    b"9" * 5000,
]


def samples() -> dict[str, bytes]:
    written = {name: writer.write(POSTS) for name, writer in WRITERS.items()}
    return written | {"research": research(POSTS), "notices": written["v1.1"] + NOTICES}


def damaged(content: bytes, chance: random.Random) -> bytes:
    content = gzip.compress(content, mtime=0) if chance.random() < 0.05 else content
    for _ in range(chance.choice([1, 1, 2, 5])):
        at = chance.randrange(len(content) + 1)
        before, after = content[:at], content[at:]
        match chance.randrange(7):
            case 0:
                content = chance.choice([before, after])
            case 1:
                content = before + after[chance.randrange(40) :]
            case 2:
                content = before + chance.randbytes(1) + after[1:]
            case 3:
                content = before + chance.choice(NOISE) + after
            case 4:
                content = before + content[chance.randrange(at + 1) :]
            case _:
                # Still JSON, but a field has a value of another kind: the old one moves to a key that is not read.
                key, found, value = after.partition(b'":')
                content = before + key + found + (chance.choice(VALUES) + b',"_":' if found else b"") + value
    return content


def outcome(file: Path, chance: random.Random) -> str:
    config = InputConfig(keep=["user.name"] if chance.random() < 0.1 else [])
    try:
        posts, tallies = THREADS.read(open_archive([str(file)], config, chance.choice([1 << 26, 1 << 26, 900])), config)
    except UsageError as error:
        assert file.name in str(error) or "holds no posts" in str(error), error
        return "a clear error"
    if len(rows := posts.collect()):
        examples_of(rows, chance.choice(["user", "post"]), (*CONTACT_COLUMNS, *HABITS), everyone=True)
    return "rows and a warning" if tallies.warnings() else "rows"


def fuzz(contents: list[bytes], seconds: float, seed: int) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    ends, slowest = time.monotonic() + seconds, 0.0
    with tempfile.TemporaryDirectory() as folder:
        while (began := time.monotonic()) < ends:
            chance, file = random.Random(f"{seed} {outcomes.total()}"), Path(folder, "sample")
            file.write_bytes(content := damaged(chance.choice(contents), chance))
            try:
                outcomes[outcome(file, chance)] += 1
            except KeyboardInterrupt:
                raise
            except BaseException:  # a panic in polars is no Exception
                outcomes["crash"] += 1
                Path(f"crash-{seed}-{outcomes.total()}").write_bytes(content)
                traceback.print_exc(-2)
            slowest = max(slowest, (time.monotonic() - began) * (outcomes.total() > 50))
    print(f"{dict(outcomes)}; the slowest took {slowest:.1f} s; {resource.getrusage(0).ru_maxrss >> 10} MB at most")
    return outcomes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="further small files to start from")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--gigabytes", type=int, default=3, help="the cap on memory")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (arguments.gigabytes << 30,) * 2)
    starts = [*samples().values(), *(file.read_bytes() for file in arguments.files)]
    sys.exit(bool(fuzz(starts, arguments.seconds, arguments.seed)["crash"]))
