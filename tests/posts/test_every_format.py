"""The same posts, in every format and compression."""

import json
import os
import random
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import geo_ray
from benchmarks import fuzz
from benchmarks.writers import COMPRESSIONS, WRITERS, Post, research, v1
from geo_ray.pipelines.locate import locate_archive
from geo_ray.posts import splits
from geo_ray.posts.contacts import contacts_of
from geo_ray.posts.schema import GEOTAG, POST_KEYS, VISIBLE
from geo_ray.posts.synthetic import synthetic_tweets
from tests.helpers import read, read_output, same_rows, write_lines

BLUESKY_ID = r"^at://did:plc:\d+/app\.bsky\.feed\.post/|^did:plc:"


def synthetic_posts():
    chance = random.Random(0)
    for tweet in synthetic_tweets(40):
        user, handle = tweet["user"], tweet["text"].split()[0][1:]
        lon, lat = (tweet["coordinates"] or {"coordinates": (None, None)})["coordinates"]
        has_point = chance.random() < 0.5
        yield Post(
            tweet["id_str"],
            user["id_str"],
            user["screen_name"],
            datetime.strptime(tweet["created_at"], "%a %b %d %H:%M:%S %z %Y"),
            tweet["text"] + ' "fish" & <chips>,\n\nat noon',
            tweet["lang"],
            "Synthetic App",
            user["location"] or None,
            random.Random(user["id_str"]).choice([None, "Student in Leeds"]),
            user["name"],
            *random.Random(user["id_str"]).choice([(None, None), ("Tokyo", 32400), ("Quito", -18000)]),
            point=(lat, lon) if lat and has_point else None,
            place=("Somewhere", lon - 0.25, lat - 0.25, lon + 0.25, lat + 0.25) if lat and not has_point else None,
            mentions=((handle[10:], handle),) if handle[10:].isdigit() else (),
            retweeted=("1000000003", "synthetic_1000000003") if chance.random() < 0.2 and not lat else None,
        )


POSTS = list(synthetic_posts())


def as_carried(posts, name):
    """As tweets, without what the format has no room for."""
    lacks = WRITERS[name].lacks
    blanks = {field: None for field in lacks if field not in ("user_id", "user_handle")}
    return [v1(replace(post, **blanks)) | ({"user": None} if "user_id" in lacks else {}) for post in posts]


def with_plain_ids(rows):
    return rows.with_columns(pl.selectors.ends_with("post_id", "user_id").str.replace(BLUESKY_ID, ""))


@pytest.mark.parametrize("name", WRITERS)
def test_locate_gives_the_same_rows(tmp_path, builtin, name):
    file = write_lines(tmp_path / "in/posts", [WRITERS[name].write(POSTS)])
    for by in ["post"] if "user_id" in WRITERS[name].lacks else ["post", "user"]:
        done = locate_archive([str(file)], str(tmp_path / by), geo_ray.load(by=by))
        assert not done.tallies.warnings()
        expected = pl.from_pandas(builtin.locate(as_carried(POSTS, name), by))
        same_rows(with_plain_ids(read_output(tmp_path / by)), expected)


@pytest.mark.parametrize("name", [*WRITERS, "research"])
def test_no_compression_and_no_way_of_cutting_a_file_changes_a_post(tmp_path, monkeypatch, name):
    content = (WRITERS[name].write if name in WRITERS else research)(POSTS[:30])
    plain = read(write_lines(tmp_path / "plain", [content]))[0]
    assert len(plain) == 30
    for suffix, compress in COMPRESSIONS.items():
        assert read(write_lines(tmp_path / "packed", [compress(content)]))[0].equals(plain), suffix
    monkeypatch.setattr(splits, "CHUNK_BYTES", 3001)
    monkeypatch.setattr(splits, "PIECE_BYTES", 3001)
    assert read(tmp_path / "plain", split_bytes=7001)[0].equals(plain)


def test_one_folder_of_all_formats_holds_each_post_once(tmp_path):
    of_twitter = [name for name in WRITERS if name.startswith(("v", "t", "G", "CSV")) and name != "tweets.js"]
    for number, name in enumerate(of_twitter):
        suffix = list(COMPRESSIONS)[number % len(COMPRESSIONS)]
        write_lines(tmp_path / f"{name}{suffix}", [COMPRESSIONS[suffix](WRITERS[name].write(POSTS))])
    posts, tallies = read(tmp_path)
    assert len(posts) == len(POSTS) and tallies.total("posts") == len(POSTS) * len(of_twitter)


@pytest.mark.parametrize("name", ["v1.1", "v2 pages", "v2 stream", "v2 flattened", "GNIP", "Mastodon"])
def test_contacts_are_the_same_accounts(tmp_path, name):
    posts, expected = (read(write_lines(tmp_path / own, [WRITERS[own].write(POSTS)]))[0] for own in (name, "v1.1"))
    contacts = contacts_of(posts, None)
    assert contacts.equals(contacts_of(expected, None)) and contacts["contacts"].list.len().sum() > 20


@pytest.mark.parametrize("name", ["v1.1", "v2 pages", "v2 flattened", "GNIP", "Mastodon", "Bluesky", "Jetstream"])
@pytest.mark.parametrize("hold", [list, lambda own: pl.DataFrame(own, infer_schema_length=None, strict=False)])
def test_a_program_may_hold_any_services_posts(tmp_path, builtin, name, hold):
    records = [json.loads(line) for line in WRITERS[name].write(POSTS).splitlines()]
    rows = pl.from_pandas(builtin.locate(hold(records), "post"))
    assert_frame_equal(with_plain_ids(rows), pl.from_pandas(builtin.locate(as_carried(POSTS, name), "post")))


def texts(**options):
    """twarc-csv cannot tell a typed `\\n` from a line's end, and drops returns. A workbook has no control codes."""
    characters = st.characters(exclude_characters="\\&￾￿", exclude_categories=["Cs", "Cc"]) | st.sampled_from(
        "\n\t\"',;{}[]<>$"
    )
    return st.text(characters, max_size=30, **options).map(lambda text: f"a{text}z")


ids = st.integers(1, 2**63 - 1).map(str)
degrees = st.integers(-8000, 8000).filter(bool).map(lambda hundredths: hundredths / 100)
posts = st.builds(
    Post,
    post_id=ids,
    user_id=ids,
    user_handle=st.from_regex(r"[a-zA-Z_][a-z0-9_]{0,14}", fullmatch=True),
    created_at=st.integers(1_150_000_000, 2_000_000_000).map(lambda second: datetime.fromtimestamp(second, UTC)),
    text=texts().map(lambda text: text + " &lt; is & <"),
    lang=st.sampled_from([None, "en", "ja"]),
    source=st.sampled_from([None, "An App"]),
    user_location=st.none() | texts(),
    user_description=st.none() | texts(),
    user_name=st.none() | texts(),
    user_timezone=st.sampled_from([None, "Central Time (US & Canada)"]),
    user_utc_offset=st.sampled_from([None, 0, -21600, 19800]),
    point=st.none() | st.tuples(degrees, degrees),
    place=st.none() | st.tuples(degrees, degrees).map(lambda at: ("A Town", *at, at[0] + 0.5, at[1] + 0.25)),
)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=int(os.environ.get("GEO_RAY_TEST_EXAMPLES", 8)))
@given(posts=st.lists(posts, min_size=1, max_size=12, unique_by=(lambda own: own.post_id, lambda own: own.user_id)))
def test_any_post_survives_a_round_trip(tmp_path, name, posts):
    found, tallies = read(write_lines(tmp_path / "posts", [WRITERS[name].write(posts)]))
    assert not tallies.rejected
    found = {row["post_id"]: row for row in with_plain_ids(found).select(*POST_KEYS, *VISIBLE, *GEOTAG).to_dicts()}
    assert len(found) == len(posts)
    for post in posts:
        carried, row = replace(post, **dict.fromkeys(WRITERS[name].lacks)), found[post.post_id]
        expected = {field: value for field, value in vars(carried).items() if field in row}
        assert {field: row[field] for field in expected} == expected
        assert (row["lat"], row["lon"]) == pytest.approx(carried.centre)


@pytest.mark.parametrize(("name", "content"), fuzz.samples().items(), ids=lambda own: own if type(own) is str else "")
def test_any_damage_gives_rows_or_a_clear_error(tmp_path, name, content):
    chance, file = random.Random(name), tmp_path / "sample"
    outcomes = {fuzz.outcome(write_lines(file, [fuzz.damaged(content, chance)]), chance) for _ in range(15)}
    assert outcomes <= {"rows", "rows and a warning", "a clear error"} and outcomes != {"rows"}


@pytest.mark.parametrize("name", WRITERS)
def test_an_archive_needs_no_geotag(tmp_path, name):
    untagged = [replace(post, point=None, place=None) for post in POSTS[:20]]
    posts, _ = read(write_lines(tmp_path / "posts", [WRITERS[name].write(untagged)]))
    assert len(posts) == len(untagged) and not posts["lat"].count()
