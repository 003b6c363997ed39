"""A synthetic archive of v1.1 tweets, for the demo and the tests. No real person or post is in it."""

import gzip
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path


@dataclass(frozen=True)
class City:
    name: str
    wider: str
    lat: float
    lon: float
    lang: str


CITIES = [
    City("Chicago", "Illinois", 41.85, -87.65, "en"),
    City("Houston", "Texas", 29.76, -95.36, "en"),
    City("Dallas", "Texas", 32.78, -96.81, "en"),
    City("Seattle", "WA", 47.61, -122.33, "en"),
    City("Atlanta", "GA", 33.75, -84.39, "en"),
    City("Toronto", "Canada", 43.70, -79.42, "en"),
    City("Leeds", "England", 53.80, -1.55, "en"),
    City("Lagos", "Nigeria", 6.45, 3.39, "en"),
    City("Mumbai", "India", 19.07, 72.88, "en"),
    City("Melbourne", "Australia", -37.81, 144.96, "en"),
    City("Madrid", "España", 40.42, -3.70, "es"),
    City("Guadalajara", "México", 20.67, -103.39, "es"),
    City("Rosario", "Argentina", -32.95, -60.64, "es"),
    City("Recife", "Brasil", -8.05, -34.88, "pt"),
    City("Curitiba", "Brasil", -25.43, -49.27, "pt"),
    City("札幌", "北海道", 43.07, 141.35, "ja"),
    City("福岡", "日本", 33.60, 130.42, "ja"),
]
WORDS = {
    "en": "good morning coffee rain bus late again today game weekend tired work great lunch music",
    "es": "buenos días café lluvia tarde otra vez hoy partido trabajo cansado música comida",
    "pt": "bom dia café chuva ônibus atrasado hoje jogo trabalho cansado música almoço",
    "ja": "おはよう コーヒー あめ でんしゃ きょう しごと つかれた おんがく ランチ",
}
NOWHERE = "", "", "earth", "she/her", "in your heart"
START = datetime(2020, 2, 1, tzinfo=UTC)


def synthetic_tweets(users: int, geotagging: float = 0.5, seed: int = 0) -> Iterator[dict]:
    """Each city has its own slang, which only training can learn, and its people mostly mention each other.

    `geotagging` is a share of the users.
    """
    chance = random.Random(seed)
    homes = {str(10**9 * (seed + 1) + number): chance.choice(CITIES) for number in range(users)}
    residents = {city: [user for user, home in homes.items() if home == city] for city in CITIES}
    for user_id, city in homes.items():
        location = chance.choice([city.name, f"{city.name}, {city.wider}", city.wider, *NOWHERE])
        user = {"id_str": user_id, "screen_name": f"synthetic_{user_id}", "name": "Synthetic", "location": location}
        tags = chance.random() < geotagging
        for post in range(chance.randint(1, 5)):
            point = [round(city.lon + chance.gauss(0, 0.03), 4), round(city.lat + chance.gauss(0, 0.03), 4)]
            posted = START + timedelta(seconds=chance.randrange(30 * 86_400))
            yield {
                "id_str": f"12{user_id:0>14}{post:03}",
                "created_at": posted.strftime("%a %b %d %H:%M:%S +0000 %Y"),
                "text": _mention(city, residents, chance) + _text(city, chance),
                "lang": city.lang,
                "user": user,
                "coordinates": {"type": "Point", "coordinates": point} if tags and post % 2 == 0 else None,
            }


def write_archive(folder: Path, users: int = 3000, files: int = 3) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    lines = [json.dumps(tweet, ensure_ascii=False) + "\n" for tweet in synthetic_tweets(users)]
    for number in range(files):
        content = "".join(lines[number::files]).encode()
        (folder / f"synthetic-{number}.jsonl.gz").write_bytes(gzip.compress(content, mtime=0))


def _mention(city: City, residents: dict[City, list[str]], chance: random.Random) -> str:
    """A neighbour, a local account that has no posts, a star, or mostly no one."""
    near = city if chance.random() < 0.8 else chance.choice(CITIES)
    neighbour = f"@synthetic_{chance.choice(residents[near] or ['nobody'])} "
    local = f"@synthetic_shop_{CITIES.index(near)}_{chance.randrange(20)} "
    return chance.choices([neighbour, local, "@synthetic_star ", ""], [2, 1, 1, 10])[0]


def _text(city: City, chance: random.Random) -> str:
    words = chance.choices(WORDS[city.lang].split(), k=chance.randint(3, 8))
    talked_of = city if chance.random() < 0.75 else chance.choice(CITIES)
    if chance.random() < 0.4:
        slang = random.Random(f"{talked_of.name}{chance.randrange(4)}")
        words.append("".join(slang.choice("bdfgklmnprstvz") + slang.choice("aeiou") for _ in range(4)))
    if chance.random() < 0.08:
        words.append(talked_of.name)
    return " ".join(words)
