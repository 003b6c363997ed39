import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geo_ray.errors import UsageError
from tests.helpers import read

words = st.text(st.characters(categories=["L", "Nd"]), min_size=1, max_size=8)
users = st.lists(st.tuples(st.floats(1, 89), st.floats(-179, 179), st.lists(words, min_size=1)), min_size=1)


@given(users, st.sampled_from(["\n", "\r\n", "\r"]), st.integers(20, 200))
def test_users_survive_a_round_trip(tmp_path, written, line_end, split_bytes):
    lines = (f"USER_{n}\t{lat}\t{lon}\t{' ||| '.join(posts)}{line_end}" for n, (lat, lon, posts) in enumerate(written))
    (tmp_path / "user_info.train").write_bytes("".join(lines).encode())
    posts, _ = read(tmp_path / "user_info.train", split_bytes=split_bytes)
    expected = [(f"USER_{n}", lat, lon, text) for n, (lat, lon, own) in enumerate(written) for text in own]
    assert sorted(posts.select("user_id", "lat", "lon", "text").rows()) == sorted(expected)


def test_latin_1_quotes_tabs_no_point_and_a_broken_line(tmp_path):
    content = b'ann\t40.8\t-73.9\tcaf\xe9 ||| caf\xc3\xa9 ||| "open\tquote\n\nbroken ||| line\nbo\t\t\tRT @ann: hi\n'
    (tmp_path / "users.gz").write_bytes(gzip.compress(content))
    posts, tallies = read(tmp_path / "users.gz")
    assert posts["text"].to_list() == ["café", "café", '"open\tquote', "RT @ann: hi"]
    assert posts.select("post_id", "lat", "is_retweet").row(3) == ("bo:1", None, True)
    assert [line["line"] for line in tallies.rejected] == [3]


def test_a_table_with_the_same_columns_is_still_a_table(tmp_path):
    (tmp_path / "t.tsv").write_text("Export\t\t\t\nuser_id\tlat\tlon\ttext\nann\t40.8\t-73.9\ta ||| b\n")
    assert read(tmp_path / "t.tsv")[0]["text"].to_list() == ["a ||| b"]


def test_swapped_coordinates_are_refused(tmp_path):
    (tmp_path / "users").write_text("ann\t-122.3\t47.6\ta ||| b\n")
    with pytest.raises(UsageError, match="swapped"):
        read(tmp_path / "users")
