"""What users would run in place of geo-ray, on a file of v1.1 tweets. It notes the seconds after start-up.

PEERS/bin/python benchmarks/peers.py carmen tweets.jsonl seconds.txt
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

LEAST_MENTIONERS, ROWS_AT_ONCE = 3, 50_000


def bare_loop(locate: Callable[[dict], object]) -> Callable[[str], None]:
    """It writes nothing, and keeps nothing."""

    def run(path: str) -> None:
        with open(path, "rb") as lines:
            for line in lines:
                locate(json.loads(line))

    return run


def carmen() -> Callable[[str], None]:
    from carmen import get_resolver

    resolver = get_resolver()
    resolver.load_locations()
    return bare_loop(resolver.resolve_tweet)


def local_geocode() -> Callable[[str], None]:
    from geocode.geocode import Geocode

    geocoder = Geocode()
    geocoder.load()
    return bare_loop(lambda tweet: geocoder.decode(tweet["user"]["location"] or ""))


def parsing_alone() -> Callable[[str], None]:
    return bare_loop(lambda tweet: None)


def pandas_and_networkx() -> Callable[[str], None]:
    """Each user's posts, profile and share of geotags, and the components of the mention graph."""
    import networkx as nx
    import pandas as pd

    def flattened(tweets: pd.DataFrame) -> pd.DataFrame:
        user = {name: tweets["user"].str.get(name) for name in ("id_str", "location", "description", "name")}
        mentions = tweets["entities"].str.get("user_mentions").map(lambda own: [each["id_str"] for each in own])
        return pd.DataFrame({**user, "text": tweets["text"], "tagged": tweets["place"].notna(), "other": mentions})

    def run(path: str) -> None:
        posts = pd.concat(map(flattened, pd.read_json(path, lines=True, dtype=False, chunksize=ROWS_AT_ONCE)))
        profile = dict.fromkeys(["location", "description", "name"], "last")
        users = posts.astype({"text": object}).groupby("id_str").agg({**profile, "text": " ".join, "tagged": "mean"})
        edges = posts[["id_str", "other"]].explode("other").dropna().drop_duplicates()
        edges = edges[edges["other"].isin(users.index) | (edges.groupby("other").transform("size") >= LEAST_MENTIONERS)]
        graph = nx.from_pandas_edgelist(edges, "id_str", "other")
        graph.add_nodes_from(users.index)
        nx.number_connected_components(graph)

    return run


PEERS = {"pandas": pandas_and_networkx, "carmen": carmen, "local-geocode": local_geocode, "json.loads": parsing_alone}

if __name__ == "__main__":
    run = PEERS[sys.argv[1]]()
    started = time.perf_counter()
    run(sys.argv[2])
    Path(sys.argv[3]).write_text(str(time.perf_counter() - started))
