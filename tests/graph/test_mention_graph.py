import networkx as nx
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geo_ray import shards
from geo_ray.config import Config, InputConfig
from geo_ray.graph.edges import EXTERNAL
from geo_ray.pipelines.inspect import inspect_archive
from geo_ray.posts.contacts import account_of
from geo_ray.posts.records import read_records
from geo_ray.posts.subjects import subjects_of
from tests.helpers import gps, tweet, write_lines

# Each post: its author, whether it has a geotag, and the accounts that it mentions. Those past 9 never post.
corpora = st.lists(
    st.tuples(st.integers(0, 9), st.booleans(), st.lists(st.integers(0, 14), max_size=4)), min_size=1, max_size=25
)


def hashed(*names):
    return account_of(pl.Series(names)).to_list()


@given(corpora)
def test_the_graph_is_networkxs(tmp_path, monkeypatch, corpus):
    monkeypatch.setattr(shards, "SMALLEST_BUCKET", 3)
    users = {str(user) for user, _, _ in corpus}
    located = {str(user) for user, is_tagged, _ in corpus if is_tagged}

    def node(account):
        return str(account) if str(account) in users else f"{EXTERNAL}{hashed(f'handle_{account}')[0]}"

    expected = nx.Graph((str(user), node(other)) for user, _, others in corpus for other in others if other != user)
    expected.add_nodes_from(users)
    expected.remove_nodes_from([name for name, degree in expected.degree if name not in users and degree < 3])
    components = list(nx.connected_components(expected))

    tweets = [
        tweet(number, str(user), " ".join(f"@HANDLE_{other}" for other in others), **(gps(50, 8) if is_tagged else {}))
        for number, (user, is_tagged, others) in enumerate(corpus)
    ]
    survey = inspect_archive([str(write_lines(tmp_path / "a.jsonl", tweets))], Config(), f"{tmp_path}/g.graphml")
    found = nx.read_graphml(tmp_path / "g.graphml")
    assert set(found) == set(expected) and nx.utils.edges_equal(found.edges, expected.edges)
    assert {name for name, is_tagged in found.nodes("geotagged") if is_tagged} == located
    assert survey.graph == {
        "external": len(expected) - len(users),
        "edges": expected.number_of_edges(),
        "components": sum(len(own) > 1 for own in components),
        "largest": max(map(len, components)),
        "isolated": nx.number_of_isolates(expected),
        "reach_located": sum(len(own & users - located) for own in components if own & located),
    }


def test_an_id_stays_text_in_the_export(tmp_path):
    archive = write_lines(tmp_path / "a.jsonl", [tweet(1, '"/><b>&\x01', "hi")])
    inspect_archive([str(archive)], Config(), f"{tmp_path}/g.graphml")
    assert list(nx.read_graphml(tmp_path / "g.graphml")) == ['"/><b>&\ufffd']


ANN = {"id_str": "55", "screen_name": "Ann"}


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({"text": "hi @Ann, こんにちは＠bo_2!"}, ["ann", "bo_2"]),
        ({"text": "me@example.com @5 @handle_7 @trunca…"}, []),
        ({"text": "@ann @new", "entities": {"user_mentions": [ANN]}}, ["55", "new"]),
        ({"text": "cut…", "extended_tweet": {"full_text": "@ann", "entities": {"user_mentions": [ANN]}}}, ["55"]),
        ({"in_reply_to_user_id": 55, "in_reply_to_screen_name": "Ann"}, ["55"]),
        ({"text": "RT @Ann: hi", "retweeted_status": {"user": ANN}}, ["55"]),
        ({"quoted_status": {"user": ANN}}, ["55"]),
        ({"in_reply_to_user_id_str": "7", "in_reply_to_screen_name": "my_old_handle"}, []),
    ],
)
def test_what_counts_as_a_contact(fields, names):
    user = subjects_of(read_records([tweet(**fields)], InputConfig()), "user", ["contacts"])
    assert sorted(user["contacts"][0]) == sorted(hashed(*names) if names else [])
