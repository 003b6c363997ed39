import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import geo_ray
from geo_ray.config import InputConfig
from geo_ray.graph.votes import CERTAIN, FANS, MOST_PLACES, MOST_VOTES, replies, thinned
from geo_ray.pipelines.evaluate import evaluate_archive
from geo_ray.posts.records import read_records
from geo_ray.posts.synthetic import CITIES, synthetic_tweets
from geo_ray.shards import LocalShards
from tests.helpers import gps, tweet, write_lines

DALLAS, LEEDS = gps(32.78, -96.81), gps(53.8, -1.55)
FRIENDS = "1", "2", "3"


def corpus(*posts):
    return [tweet(number, user, text, **fields) for number, (user, text, fields) in enumerate(posts)]


def row_of(locator, tweets, user="me", by="user"):
    return locator.locate(tweets, by).set_index("user_id").loc[user]


@pytest.mark.parametrize(
    "posts",
    [
        [("me", "@handle_1 @handle_2 @handle_3", {}), *((friend, "hi", DALLAS) for friend in FRIENDS)],
        [("me", "hi", {}), *((friend, "@handle_me", DALLAS) for friend in FRIENDS)],
        [("me", "@handle_1 @handle_2 @handle_3", {}), *((friend, "@handle_me", DALLAS) for friend in FRIENDS)],
        [("me", "@handle_1 @handle_2 @handle_3", {}), *((own, "hi", {"location": "Dallas, TX"}) for own in FRIENDS)],
    ],
    ids=["I mention them", "they mention me", "both ways", "their own predictions"],
)
def test_contacts_place_a_user(builtin, posts):
    me = row_of(builtin, corpus(*posts))
    assert (me.city, me.source, me.evidence) == ("Dallas", "model", "3 contacts near Dallas, Texas")
    assert row_of(builtin, corpus(*posts), by="author").city == "Dallas"
    assert row_of(builtin, corpus(*posts), by="post").resolution == "none"
    assert row_of(geo_ray.load(settings={"graph.enabled": False}), corpus(*posts)).resolution == "none"


def test_a_shared_account_counts_as_far_as_it_is_local(builtin):
    local = [(str(number), "@shop", LEEDS) for number in range(34)]
    spread = [(str(number), "@shop", gps(city.lat, city.lon)) for number, city in enumerate(CITIES * 2)]
    near, far = (row_of(builtin, corpus(("me", "@shop", {}), *others)) for others in (local, spread))
    assert (near.region, near.evidence) == ("Leeds", "shares contacts with users near Leeds, England")
    assert far.resolution == "none" and far.confidence < near.confidence / 3


def test_a_user_hears_no_echo_of_their_own_guess(builtin):
    me = ("me", "@shop @handle_1", {"location": "Leeds"})
    alone, with_others = (row_of(builtin, corpus(me, *others)) for others in ([], [("1", "@shop @handle_me", {})]))
    pd.testing.assert_series_equal(alone, with_others, check_exact=True)


def test_a_state_is_no_vote_for_its_largest_city_and_a_geotag_outranks_the_graph(builtin):
    texans = [(friend, "@handle_me", {"location": "Texas"}) for friend in FRIENDS]
    assert pd.isna(row_of(builtin, corpus(("me", "hi", {}), *texans)).city)
    me = row_of(builtin, corpus(("me", "hi", LEEDS), *((friend, "@handle_me", DALLAS) for friend in FRIENDS)))
    assert (me.city, me.source) == ("Leeds", "geotag")


def test_a_contact_who_changed_handle_is_one_account(builtin):
    old = {"entities": {"user_mentions": [{"id_str": "1", "screen_name": "former"}]}}
    me = row_of(builtin, corpus(("me", "@former", old), ("1", "hi", DALLAS)))
    assert me.region == "Dallas" and me.confidence > 0.15


def test_known_users_are_found_by_id_or_handle_and_never_place_themselves(tmp_path):
    (tmp_path / "known.csv").write_text("user,lat,lon\n55,32.78,-96.81\n@Bo,32.78,-96.81\nhandle_9,53.8,-1.55\n")
    locator = geo_ray.load(known_users=tmp_path / "known.csv")
    both = {"entities": {"user_mentions": [{"id": 55, "screen_name": "ann"}, {"id": 56, "screen_name": "bo"}]}}
    tweets = corpus(("me", "@ann @bo", both), ("9", "@handle_9", {}))
    for by in "user", "post":
        assert row_of(locator, tweets, by=by).evidence == "2 contacts near Dallas, Texas"
        assert row_of(locator, tweets, "9", by).resolution == "none"


def test_a_trained_model_places_a_stranger_by_the_accounts_that_it_knows(trained):
    shops = " ".join(f"@synthetic_shop_6_{number}" for number in range(20))
    me = row_of(trained, corpus(("me", shops, {})))
    assert me.city == CITIES[6].name and "shares contacts" in me.evidence


def test_evaluate_lets_no_geotag_through_the_graph(builtin, tmp_path):
    tweets = corpus(*((own, "@handle_1 @handle_2 @handle_3", DALLAS) for own in FRIENDS))
    assert evaluate_archive([str(write_lines(tmp_path / "a.jsonl", tweets))], builtin)[0]["acc161"] == 0


def test_evaluate_uses_the_unlabelled_users_unless_each_is_scored_alone(builtin, tmp_path):
    tweets = corpus(("me", "hi", DALLAS), *((own, "@handle_me", {"location": "Dallas, TX"}) for own in FRIENDS))
    inputs = [str(write_lines(tmp_path / "a.jsonl", tweets))]
    assert [evaluate_archive(inputs, builtin, alone)[0]["acc161"] for alone in (False, True)] == [100, 0]


def test_evaluate_says_when_the_model_knows_its_users(trained, tmp_path, caplog):
    evaluate_archive([str(write_lines(tmp_path / "a.jsonl", synthetic_tweets(20)))], trained)
    assert "flatter" in caplog.text


@given(st.integers(0, 99), st.integers(2, 7), st.sampled_from(["user", "author"]))
def test_buckets_and_order_change_nothing(trained, seed, buckets, by):
    posts = read_records(list(synthetic_tweets(40, geotagging=0.3, seed=seed)), InputConfig())
    one, several = LocalShards([posts]), LocalShards(list(posts.reverse().iter_slices(25)), buckets)
    assert_frame_equal(
        *(trained.locate_shards(own, by)[0].collect().sort(pl.nth(0)) for own in (one, several)), check_exact=True
    )


def fans_of_one_account(count):
    fans = pl.int_range(count, eager=True)
    return pl.DataFrame({"user": fans, "place": fans.cast(pl.Int32)}).with_columns(account=1, tie=FANS, weight=CERTAIN)


def test_a_popular_account_costs_a_few_rows_for_each_fan():
    assert MOST_VOTES <= len(replies(thinned(fans_of_one_account(MOST_VOTES)))) <= (MOST_PLACES + 1) * MOST_VOTES


def test_an_account_that_everyone_mentions_gets_few_votes_and_answers_nobody():
    votes = thinned(fans_of_one_account(5 * MOST_VOTES))
    assert len(votes) == MOST_VOTES + 1 and replies(votes).is_empty()
