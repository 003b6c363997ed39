"""Grow real tweets into a large archive that no cache can flatter."""

import argparse
import os
import random
from pathlib import Path

import msgspec
from xopen import xopen

SMALL = 1000
CHANGED_PROFILES = 1 / 3
BOT = {"id": 1, "id_str": "1", "screen_name": "tireless_bot"}
STAR = "@known_to_all"


def grow(
    source: Path, folder: Path, tweets: int, files: int, geotagged: float = 0.0, skewed: bool = False, suffix: str = ""
) -> list[Path]:
    """Every copy has new ids, new users and its own text. A third of the users get a new profile.

    In a `skewed` archive, a bot writes every tenth tweet, and every tweet mentions one account.
    """
    real = []
    for path in sorted(source.glob("*.jsonl*")):
        with xopen(path) as stream:
            real += map(msgspec.json.decode, stream)
    words = [word for tweet in real for word in tweet["text"].split()]
    locations = [tweet["user"]["location"] for tweet in real if tweet["user"]["location"]]

    def copy(number: int) -> dict:
        generation, at = divmod(number, len(real))
        tweet, user_id = real[at], str(int(real[at]["user"]["id_str"]) + (generation + 1) * 10**13)
        user, own = {**tweet["user"], "id": int(user_id), "id_str": user_id}, random.Random(user_id)
        if own.random() < CHANGED_PROFILES:
            user["location"] = f"{own.choice(locations)} {own.choice(words)}"
            user["description"] = f"{user['description'] or ''} {own.choice(words)}"
        text = tweet["text"].split()
        text.insert(chance.randrange(len(text) + 1), " ".join(chance.choices(words, k=2)))
        stripped = {} if own.random() < geotagged else {"place": None, "geo": None, "coordinates": None}
        if skewed:
            text.append(STAR)
            user |= BOT if number % 10 == 0 else {}
        post_id = 10**18 + number
        return {**tweet, "id": post_id, "id_str": str(post_id), "text": " ".join(text), "user": user, **stripped}

    chance = random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"part-{part}.jsonl{suffix}" for part in range(files)]
    for part, path in enumerate(paths):
        with xopen(path, "wb", threads=0) as stream:
            for number in range(part, tweets, files):
                stream.write(msgspec.json.encode(copy(number)) + b"\n")
    return paths


def grown(data: Path, work: Path, tweets: int, geotagged: float = 0.0) -> list[Path]:
    """world-2020 as one file for each core, or as one small file. Those that are there already are used again."""
    folder, files = work / f"{tweets}-{geotagged}", len(os.sched_getaffinity(0)) if tweets > SMALL else 1
    if not folder.exists():
        grow(data / "world-2020/train", draft := work / "draft", tweets, files, geotagged)
        draft.rename(folder)
    return sorted(folder.glob("*.jsonl"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--tweets", type=int, required=True)
    parser.add_argument("--geotagged", type=float, default=0.0, help="the share of users who keep their geotags")
    arguments = parser.parse_args()
    grow(arguments.source, arguments.out, arguments.tweets, 2, arguments.geotagged)
