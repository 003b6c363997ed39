import bz2
import gzip
import json
import lzma
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import zstd

from geo_ray import UsageError
from geo_ray.posts.formats import json_columns
from geo_ray.posts.formats.json_values import without_wrappers
from geo_ray.posts.formats.twitter_v1 import Tweet
from geo_ray.posts.lines import Lines
from geo_ray.posts.synthetic import synthetic_tweets
from tests.helpers import as_lines, gps, place, read, tweet, write_lines

COMPRESSIONS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


@pytest.mark.parametrize("suffix", COMPRESSIONS)
@pytest.mark.parametrize("named", [True, False])
def test_compressed_files_read_as_plain_ones(tmp_path, suffix, named):
    content = as_lines(synthetic_tweets(20))
    packed = write_lines(tmp_path / (f"a.{suffix}" if named else "a"), [COMPRESSIONS[suffix](content)])
    assert read(packed)[0].equals(read(write_lines(tmp_path / "b.jsonl", [content]))[0])


@pytest.mark.parametrize("suffix", ["gz", "xz", "zst"])
def test_a_file_cut_short_gives_what_it_has(tmp_path, suffix):
    packed = COMPRESSIONS[suffix](as_lines(synthetic_tweets(1500)))
    posts, tallies = read(write_lines(tmp_path / f"day.{suffix}", [packed[: len(packed) // 2]]))
    assert len(posts) > 1000
    assert f"day.{suffix} ends in the middle of line {len(posts) + 1:,}" in tallies.damage[0]


def test_mongodb_exports(tmp_path):
    exported = {
        "_id": {"$oid": "5ed4"},
        "id": {"$numberLong": "1251395730180760871"},
        "created_at": {"$date": {"$numberLong": "1580515296000"}},
        "text": "hello",
        "user": {"id": {"$numberLong": "4665062632"}, "utc_offset": {"$numberInt": "-18000"}},
        "coordinates": {"coordinates": [{"$numberDouble": "-1.5"}, {"$numberDouble": "53.8"}]},
    }
    posts, _ = read(write_lines(tmp_path / "a.json", [exported]))
    assert posts["post_id", "user_id", "created_at", "user_utc_offset", "lat", "lon"].row(0) == (
        "1251395730180760871", "4665062632", datetime(2020, 2, 1, 0, 1, 36, tzinfo=UTC), -18000, 53.8, -1.5,
    )  # fmt: skip


@pytest.mark.parametrize(
    ("fields", "point"),
    [
        (gps(53.8, -1.5), (53.8, -1.5)),
        ({"geo": {"coordinates": [53.8, -1.5]}}, (53.8, -1.5)),
        (gps(53.8, -1.5) | place(40, -74, 41, -73), (53.8, -1.5)),
        (gps(0, 0) | place(40, -74, 41, -73), (40.5, -73.5)),
        (gps(91, 10), (None, None)),
        (place(10, 20, 10, 20), (10, 20)),
        (place(-17, 179.75, -16.5, -179.25), (-16.75, -179.75)),
        (place(40, -96, 43, -90, "admin"), (None, None)),
        (place(41.1, -71.9, 42, -71.1, "admin"), (None, None)),
        (place(51.25, -0.5, 51.75, 0, "admin"), (51.5, -0.25)),
        (place(1.2, 103.6, 1.5, 104, "country"), (None, None)),
        ({"place": {"place_type": "city", "name": "Leeds", "bounding_box": None}}, (None, None)),
        ({"quoted_status": tweet(2, "8", **gps(53.8, -1.5))}, (None, None)),
    ],
)
def test_geotags(tmp_path, fields, point):
    assert read(write_lines(tmp_path / "a.jsonl", [tweet(**fields)]))[0]["lat", "lon"].row(0) == point


def test_text_reads_as_its_author_meant(tmp_path):
    records = [
        tweet(1, text="cut…", extended_tweet={"full_text": "whole"}),
        tweet(2, text="fish &amp; chips\0"),
        tweet(3, text="half \ud83d"),
    ]
    assert read(write_lines(tmp_path / "a.jsonl", records))[0]["text"].to_list() == ["whole", "fish & chips", "half"]


def test_notices_are_neither_posts_nor_errors(tmp_path):
    deletion = {"delete": {"status": {"id_str": "2", "user_id_str": "7"}}}
    posts, tallies = read(
        write_lines(tmp_path / "a.jsonl", [{"limit": {"track": 5}}, tweet(1), b"\r\n", tweet(2), deletion])
    )
    assert (posts["post_id"].to_list(), tallies.rejected) == (["1"], [])


@pytest.mark.parametrize("split_bytes", [1, 97, 160, 1 << 20])
def test_broken_lines_are_listed_by_their_number_however_the_file_is_split(tmp_path, split_bytes):
    records = [tweet(1), b'{"text": "cut\n', tweet(2), b"\n", b"[1]\n", tweet(3), {"text": 5}, tweet(4)]
    posts, tallies = read(write_lines(tmp_path / "a.jsonl", records), split_bytes=split_bytes)
    assert posts["post_id"].to_list() == ["1", "2", "3", "4"]
    assert [(line["file"], line["line"]) for line in tallies.rejected] == [("a.jsonl", n) for n in (2, 5, 7)]


def test_a_mostly_broken_file_fails(tmp_path):
    with pytest.raises(UsageError, match=r"a.jsonl is mostly broken.*line 2"):
        read(write_lines(tmp_path / "a.jsonl", [tweet(), b"{\n", b"}\n"]))


def test_another_encoding_is_named_and_then_read(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [json.dumps(tweet(text="café"), ensure_ascii=False).encode("cp1252")])
    with pytest.raises(UsageError, match=r"a.jsonl, line 1.*--encoding cp1252"):
        read(path)
    assert read(path, encoding="cp1252")[0]["text"].item() == "café"


def test_folders_skip_clutter_and_count_a_repeated_tweet_once(tmp_path):
    write_lines(tmp_path / "a.jsonl", [tweet(1), tweet(2)])
    write_lines(tmp_path / "deeper/b.jsonl", [b"\xef\xbb\xbf", tweet(2), tweet(3), tweet(3, user="8")])
    for clutter, content in {
        ".DS_Store": b"\0\0\0\1",
        "_SUCCESS": b"x",
        "README.txt": b"Mine",
        "empty.jsonl": b"",
    }.items():
        write_lines(tmp_path / clutter, [content])
    assert read(tmp_path)[0]["post_id"].to_list() == ["1", "2", "3", "3"]
    assert len(read(tmp_path / "*.jsonl")[0]) == 2


def test_since_and_until(tmp_path):
    days = [tweet(day, created_at=f"2020-02-0{day}T00:00:00Z") for day in (1, 2, 3)]
    posts, _ = read(write_lines(tmp_path / "a.jsonl", days), since="2020-02-02", until="2020-02-03")
    assert posts["post_id"].to_list() == ["2"]


@given(
    st.text(st.characters(exclude_characters="&\0", exclude_categories=["Cs"])), st.integers(1, 2**63), st.booleans()
)
def test_any_tweet_survives(tmp_path, text, number, escaped):
    line = json.dumps(tweet(number, text=f"a{text}z"), ensure_ascii=escaped).encode()
    assert read(write_lines(tmp_path / "a.jsonl", [line]))[0]["post_id", "text"].row(0) == (str(number), f"a{text}z")


@given(st.integers(0, 700), st.integers(0, 30), st.binary(max_size=8), st.sampled_from([bytes, gzip.compress]))
def test_any_damage_gives_rows_or_a_clear_error(tmp_path, at, length, noise, pack):
    content = pack(as_lines(tweet(n, **gps(1, 2)) for n in range(4)))
    at %= len(content)
    try:
        assert 1 <= len(read(write_lines(tmp_path / "day", [content[:at], noise, content[at + length :]]))[0]) <= 4
    except UsageError as error:
        assert "day" in str(error)


@given(st.text('{}":$ \\number7', max_size=30), st.sampled_from([None, 0, 1]))
def test_mongodb_numbers_are_unwrapped_and_no_text_is_touched(text, indent):
    quoted = text + '{"$numberLong": "5"}'
    written = json.dumps({"text": quoted, "id": {"$numberLong": "-7"}, "last": text}, indent=indent).encode()
    (bare,) = without_wrappers(Lines.of([written], [1])).texts.to_pylist()
    assert json.loads(bare) == {"text": quoted, "id": -7, "last": text}
    for end in range(len(written)):
        assert len(without_wrappers(Lines.of([written[:end]], [1])).texts[0].as_py()) == end


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_sound_records_are_parsed_at_once_however_many_blocks_they_fill(monkeypatch, end):
    monkeypatch.setattr(json_columns, "BLOCK_BYTES", 1000)
    monkeypatch.delattr(json_columns, "_parse_singly")
    records = Lines.of([json.dumps(tweet(number)).encode() + end for number in range(50)], range(50))
    assert json_columns.parse_columns(records, Tweet)[0]["id_str"].to_list() == list(map(str, range(50)))
