"""Have a third of world-2020's dev users retweet one post that names a city, and score them before and after.

python benchmarks/viral_retweet.py DATA --model MODEL
"""

import argparse
import json
import random
import subprocess
import tempfile
from pathlib import Path

from xopen import xopen

AUTHOR = {"id_str": "42", "screen_name": "breaking_news", "location": "Houston, TX"}
TEXT = "Houston is under water. Stay safe, Houston! Shelters are open all over Houston, Texas"
VIRAL = {"id_str": "1", "text": TEXT, "lang": "en", "user": AUTHOR, "coordinates": {"coordinates": [-95.37, 29.76]}}


def retweets(tweets: list[dict]) -> list[dict]:
    users = list({tweet["user"]["id_str"]: tweet["user"] for tweet in tweets}.values())
    common = {"created_at": "Sat Feb 01 01:00:00 +0000 2020", "lang": "en", "retweeted_status": VIRAL}
    common |= {"text": f"RT @{AUTHOR['screen_name']}: {TEXT}", "entities": {"user_mentions": [AUTHOR]}}
    chosen = random.Random(0).sample(users, len(users) // 3)
    return [{"id_str": str(number), "user": user, **common} for number, user in enumerate(chosen, 2)]


def acc161(files: list[Path], model: list[str]) -> float:
    command = ["geo-ray", "evaluate", *map(str, files), "--json", *model]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["acc161"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", required=True, help="trained on world-2020")
    arguments = parser.parse_args()
    dev = arguments.data / "world-2020/dev.jsonl.xz"
    with tempfile.TemporaryDirectory() as folder, xopen(dev) as stream:
        added = Path(folder, "retweets.jsonl")
        added.write_text("".join(json.dumps(own) + "\n" for own in retweets(list(map(json.loads, stream)))))
        for name, model in {"built-in": [], "trained": ["--model", arguments.model]}.items():
            print(f"{name}: {acc161([dev], model):.2f} before, {acc161([dev, added], model):.2f} after")
