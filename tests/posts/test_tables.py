import csv
import io
from datetime import UTC, datetime
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geo_ray import UsageError
from geo_ray.posts import splits
from geo_ray.posts.formats import delimited
from tests.helpers import read, tweet, write_lines

TABLE = pl.DataFrame(
    {
        "id": ["1251395730180760871", "1251395730180760872"],
        "user_id": ["007", "8"],
        "text": ['say "hi",\nthen go', "東京"],
        "created_at": [datetime(2020, 2, 1, 10, 30), None],
        "lat": [53.8, None],
        "lon": [-1.55, None],
    }
)


def written(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    "write",
    [
        pl.DataFrame.write_csv,
        pl.DataFrame.write_parquet,
        pl.DataFrame.write_ndjson,
        lambda table, path: table.write_excel(path.open("wb"), position="A3"),
        lambda table, path: table.write_csv(path, separator="\t"),
        lambda table, path: table.write_csv(
            path, separator=";", decimal_comma=True, include_bom=True, line_terminator="\r\n"
        ),
        lambda table, path: path.write_text(
            "My export\n\n" + table.rename(lambda n: n.replace("_", " ").title()).write_csv() + ",,,,,\n"
        ),
    ],
)
def test_every_kind_of_table_gives_the_same_posts(tmp_path, write):
    write(TABLE, tmp_path / "table")
    posts, tallies = read(tmp_path / "table")
    expected = TABLE.rename({"id": "post_id"}).with_columns(pl.col("created_at").dt.replace_time_zone("UTC"))
    assert posts[expected.columns].equals(expected)
    assert not tallies.warnings()


@given(
    st.lists(st.text(st.characters(exclude_characters="&\0", exclude_categories=["Cs"])), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_csv(tmp_path, texts, separator):
    texts, stream = [f"a{text}z" for text in texts], io.StringIO()
    csv.writer(stream, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    assert read(written(tmp_path, stream.getvalue()))[0]["text"].to_list() == texts


CELLS = st.text('a ",;\n\r', max_size=4) | st.sampled_from(['"a,""b""\r\n"', "", "b"])


@settings(max_examples=60)
@given(st.lists(st.tuples(CELLS, CELLS, st.sampled_from(["\n", "\r\n", "\n\n"])), max_size=6), st.integers(20, 60))
def test_the_strict_reader_changes_nothing_but_the_speed(tmp_path, rows, chunk_bytes):
    file = written(tmp_path, "note,text\n" + "a,b\n" * 9 + "".join(f"{one},{other}{end}" for one, other, end in rows))
    with patch.object(delimited, "parse_strictly", return_value=None):
        lenient = outcome(file)
    with patch.multiple(splits, CHUNK_BYTES=chunk_bytes, PIECE_BYTES=chunk_bytes):
        assert outcome(file) == lenient


def outcome(file):
    try:
        posts, tallies = read(file, keep=["note"])
        return posts.rows(), tallies.rejected
    except UsageError as error:
        return str(error)


def test_columns_are_mapped_and_rows_without_ids_get_one(tmp_path):
    posts, _ = read(written(tmp_path, "body,who\nhi,@Ann\nho,ann\n"), columns={"text": "body", "user_handle": "who"})
    assert posts["post_id", "text"].rows() == [("t.csv:2", "hi"), ("t.csv:3", "ho")]
    assert posts["user_id"].n_unique() == 1
    assert "ann" not in posts["user_id"][0].lower()


def test_columns_that_look_like_ours_are_suggested_and_never_taken(tmp_path):
    file = written(tmp_path, "Tweet ID,Username,Tweet,Location\n1,ann,hi,Leeds\n")
    rest = "--column 'id=Tweet ID' --column user_handle=Username --column user_location=Location"
    with pytest.raises(UsageError, match=f"Perhaps: --column text=Tweet {rest}$"):
        read(file)
    posts, tallies = read(file, columns={"text": "Tweet"})
    assert posts["user_location"].item() is None and tallies.warnings()[0].endswith(rest)


@pytest.mark.parametrize(
    "more",
    [
        {"meta": {"a": 1}, "errors": []},
        {"author": "ann"},
        {"author_id": "7", "Region": "Leeds"},
        {"data": {"id": "1", "username": "a"}, "parent": tweet(2), "tweet": {"a": 1}, "info": {"a": 1}},
    ],
)
def test_a_json_table_is_not_taken_for_a_services_posts(tmp_path, more):
    posts, tallies = read(write_lines(tmp_path / "a", [{"id": "1", "text": "hi", **more}]))
    assert posts["post_id", "text"].rows() == [("1", "hi")] and tallies.counted("formats") == {"JSON table": 1}


def test_a_mapped_location_does_not_make_a_table_one_of_users(tmp_path):
    posts, _ = read(written(tmp_path, "id,user_name,location\n1,Ann,Leeds\n"), columns={"user_location": "location"})
    assert posts["post_id", "user_id"].rows() == [("1", None)]


def test_one_column_is_not_cut_at_its_commas(tmp_path):
    posts, _ = read(written(tmp_path, 'user_location\nParis, TX\n"London, ON"\n'))
    assert posts["user_location"].to_list() == ["Paris, TX", "London, ON"]


def test_a_stray_quote_costs_only_its_line(tmp_path):
    posts, tallies = read(written(tmp_path, 'id,text\n1,a\n2,"open\n3,c\n4,d,extra\n5,e\n'))
    assert posts["post_id"].to_list() == ["1", "3", "5"]
    assert [line["line"] for line in tallies.rejected] == [3, 5]


@pytest.mark.parametrize(
    "date",
    [
        "2020-02-13T10:30:00+01:00",
        "13/02/2020 9:30",
        "2/13/2020 9:30 AM",
        "2020/2/13 9:30",
        "1581586200",
        "43874.395833333",
    ],
)
def test_dates(tmp_path, date):
    assert read(written(tmp_path, f"text,created_at\nhi,{date}\n"))[0]["created_at"].item() == datetime(
        2020, 2, 13, 9, 30, tzinfo=UTC
    )


@pytest.mark.parametrize(
    ("lon", "offset"), [("−１.５", "−18000"), ("(1,5)", "-18.000"), ("1.5° W", "-5"), ("1.5-", "-18 000")]
)
def test_numbers(tmp_path, lon, offset):
    posts, _ = read(written(tmp_path, f"text;lat;lon;user_utc_offset\nhi;53.8;{lon};{offset}\n"))
    assert posts["lon", "user_utc_offset"].row(0) == (-1.5, -18000)


def test_a_total_row_is_set_aside_and_a_silent_user_is_not(tmp_path):
    posts, tallies = read(written(tmp_path, "id,user_id,text\n1,7,hi\n2,8,\nTotal,,\n"))
    assert (posts["post_id"].to_list(), [line["line"] for line in tallies.rejected]) == (["1", "2"], [4])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\n1,a\n1.23E+18,b\n", r"t.csv, line 3.*spreadsheet"),
        ("text,lat,lon\na,139.7,35.7\n", "swapped"),
        ("body,place\na,b\n", r"no `text` or `user_location`.*body, place.*--column"),
        ("text,created_at\na,01/02/2020\n", r"line 2.*date_format"),
        ("text\ncafé\n", r"t.csv, line 2.*--encoding cp1252.*cp932"),
        ("text\n", "no posts"),
    ],
)
def test_unusable_tables_say_why(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        read(written(tmp_path, content, "cp1252"))
