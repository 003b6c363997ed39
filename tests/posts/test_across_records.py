"""What one record does to another: edits, notices, and profiles that come apart from the posts."""

from dataclasses import replace

import pytest

import geo_ray
from benchmarks import writers
from benchmarks.fuzz import POSTS
from geo_ray.pipelines.locate import locate_archive
from geo_ray.posts.synthetic import synthetic_tweets
from tests.helpers import as_lines, gps, read, read_output, scrub, tweet, write_lines

ANN = POSTS[0]


def edited(kind, number, history):
    post = replace(ANN, post_id=number, text=f"version {number}", created_at=ANN.created_at.replace(minute=int(number)))
    return {
        "v1.1": lambda: as_lines([writers.v1(post) | {"edit_history": {"edit_tweet_ids": history}}]),
        "v2": lambda: as_lines([{"data": [writers.v2(post) | {"edit_history_tweet_ids": history}]}]),
        "twarc-csv": lambda: writers.delimited([writers.twarc_row(post) | {"edit_history_tweet_ids": str(history)}]),
        "Mastodon": lambda: as_lines(
            [writers.mastodon(post) | {"id": "1", "edited_at": None if number == "1" else post.iso}]
        ),
    }[kind]()


@pytest.mark.parametrize("kind", ["v1.1", "v2", "twarc-csv", "Mastodon"])
def test_an_edited_post_is_its_newest_version_that_the_archive_has(tmp_path, kind):
    for name, number, history in ("c", "1", ["1"]), ("a", "2", ["1", "2"]), ("b", "3", ["1", "2", "3", "4"]):
        write_lines(tmp_path / name, [edited(kind, number, history)])
    posts, tallies = read(tmp_path)
    assert posts["text"].to_list() == ["version 3"] and not tallies.warnings()
    assert read(tmp_path, until="2020-02-01T12:03")[0]["text"].to_list() == ["version 2"]


GNIP_SCRUB = {"verb": "scrub_geo", "actor": {"id": "id:twitter.com:7"}, "target": {"up_to_id": "tag:a,2005:10"}}


@pytest.mark.parametrize("notice", [scrub("7", 10), {"scrub_geo": {"user_id": 7, "up_to_status_id": 10}}, GNIP_SCRUB])
def test_a_scrub_takes_a_users_geotags_up_to_a_post(tmp_path, builtin, notice):
    tweets = [tweet(number, user, **gps(53.8, -1.5)) for number, user in [(9, "7"), (10, "7"), (11, "7"), (8, "8")]]
    write_lines(tmp_path / "a", tweets)
    write_lines(tmp_path / "b", [notice, b"oops\n", {"limit": {"track": 1}}])
    posts, _ = read(tmp_path, keep=["coordinates", "lat"])
    for column in "lat", "kept:coordinates", "kept:lat":
        assert posts.drop_nulls(column)["post_id"].to_list() == ["11", "8"]
    assert builtin.locate([*tweets, notice], "post").source.tolist() == ["model", "model", "geotag", "geotag"]


USERS = [("7", "ann", "Leeds"), ("8", "bob", "Lagos"), ("9", "cy", "Lima")]
PROFILES = {
    "ours": b"user_id,user_location\n7,Leeds\n8,Lagos\n9,Lima\n",
    "short names": b"User ID;Location;Created At\n7;Leeds;2009-01-01\n8;Lagos;2009-01-01\n9;Lima;2009-01-01\n",
    "twarc-csv": b"id,created_at,username,location\n7,2009-01-01,ann,Leeds\n8,2009-01-01,bob,Lagos\n9,,cy,Lima\n",
    "v1.1": as_lines(
        {"id": int(a), "id_str": a, "screen_name": b, "location": c, "entities": {}, "status": {"text": "x"}}
        for a, b, c in USERS
    ),
    "v2": as_lines({"id": a, "username": b, "location": c, "public_metrics": {}} for a, b, c in USERS),
    "v2 page": as_lines([{"data": [{"id": a, "username": b, "location": c} for a, b, c in USERS]}]),
}


def cities(tmp_path, by, **options):
    locate_archive([str(tmp_path / "in")], str(tmp_path / "out"), geo_ray.load(by=by, **options), replace=True)
    return read_output(tmp_path / "out").select(f"{'user' if by == 'user' else 'post'}_id", "city").rows()


@pytest.mark.parametrize("kind", PROFILES)
def test_profiles_in_another_file_are_joined_by_user(tmp_path, kind):
    write_lines(tmp_path / "in/posts.csv", [b"id,user_id,body,created_at\n1,7,hi,2020-02-01\n2,8,hi,2020-02-01\n"])
    write_lines(tmp_path / "in/users", [PROFILES[kind]])
    options = {"columns": {"text": "body"}}
    assert cities(tmp_path, "post", **options) == [("1", "Leeds"), ("2", "Lagos")]
    assert cities(tmp_path, "user", **options) == [("7", "Leeds"), ("8", "Lagos"), ("9", "Lima")]
    assert read(tmp_path / "in", **options)[0]["user_location"].to_list() == ["Leeds", "Lagos"]


def test_a_profile_yields_to_the_posts_own_and_needs_a_post_within_the_dates(tmp_path):
    write_lines(tmp_path / "in/posts", [tweet(1, "7", location="Lyon"), tweet(2, "8")])
    write_lines(tmp_path / "in/users", [PROFILES["ours"]])
    assert (
        cities(tmp_path, "author", keep=["user.id_str"]) == cities(tmp_path, "post") == [("1", "Lyon"), ("2", "Lagos")]
    )
    assert cities(tmp_path, "user", since="2020-01-01") == [("7", "Lyon"), ("8", "Lagos")]


@pytest.mark.parametrize("by", ["post", "author"])
def test_with_no_posts_each_profile_stands_for_one(tmp_path, builtin, by):
    write_lines(tmp_path / "in/users", [PROFILES["ours"]])
    assert cities(tmp_path, by) == [("users:2", "Leeds"), ("users:3", "Lagos"), ("users:4", "Lima")]
    assert builtin.locate([{"user_id": "7", "user_location": "Leeds"}], by).city.tolist() == ["Leeds"]
    write_lines(tmp_path / "in/posts", [tweet(1, "8")])
    assert cities(tmp_path, by) == [("1", "Lagos")]


def test_a_table_of_posts_is_not_taken_for_one_of_users(tmp_path):
    with pytest.raises(geo_ray.UsageError, match="--column text="):
        read(write_lines(tmp_path / "a.csv", [b"id,username,content,location\n1,ann,hi,Leeds\n"]))


@pytest.mark.parametrize("second", ["1251395730180760000", "1251395730190760000"])
def test_ids_that_a_spreadsheet_zeroed_keep_their_posts_and_are_named(tmp_path, second):
    posts, tallies = read(write_lines(tmp_path / "a.csv", [f"id,text\n1251395730180760000,a\n{second},b\n".encode()]))
    assert len(posts) == 2 and "a.csv" in tallies.warnings()[0] and "spreadsheet" in tallies.warnings()[0]


def test_a_viral_retweet_moves_no_one(trained):
    tweets = [own | {"coordinates": None} for own in synthetic_tweets(300, seed=3)]
    viral = {
        "text": "RT @star: Floods in Chicago with @synthetic_shop_0_1",
        "lang": "en",
        "retweeted_status": tweet(1, "5"),
    }
    retweets = [own | viral | {"id_str": f"9{own['id_str']}"} for own in tweets[::9]]
    before, after = trained.locate(tweets), trained.locate(tweets + retweets)
    assert (before.region == after.region).mean() > 0.98
