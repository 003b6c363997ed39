import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import geo_ray
from geo_ray.pages.counts import FEWEST_USERS, STEPS, by_step, condensed
from geo_ray.pipelines.locate import locate_archive
from geo_ray.pipelines.report import report_located
from geo_ray.posts.synthetic import synthetic_tweets
from tests.helpers import write_lines

ROWS = st.tuples(st.sampled_from("ab"), st.sampled_from("xy"), st.integers(0, 8), st.integers(0, STEPS - 1))


@given(st.lists(st.lists(ROWS, min_size=10, max_size=30), min_size=1, max_size=3))
def test_a_place_is_listed_just_while_it_has_enough_users_however_the_rows_are_parted(parts):
    frames = (pl.DataFrame(own, ["wide", "narrow", "user", "step"], orient="row").with_columns(n=1) for own in parts)
    found = dict(by_step(pl.concat(condensed(own, ["wide", "narrow"]) for own in frames), ["wide"]).rows())
    for place in "ab":
        kept = (
            [row[2] for part in parts for row in part if row[0] == place and row[3] >= step] for step in range(STEPS)
        )
        assert found.get(place, []) == [len(users) for users in kept if len(set(users)) >= FEWEST_USERS]


def page_of(folder, tmp_path):
    report_located(str(folder), str(tmp_path / "page.html"))
    return (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("by", ["user", "post"])
def test_every_format_gives_one_page_with_no_id_in_it(tmp_path, by):
    archive, pages = write_lines(tmp_path / "a.jsonl", synthetic_tweets(200)), set()
    for format in "parquet", "geoparquet", "csv", "jsonl":
        locate_archive([str(archive)], str(tmp_path / "out"), geo_ray.load(by=by, format=format), replace=True)
        pages.add(page_of(tmp_path / "out", tmp_path))
    (page,) = pages
    assert '"United States"' in page and not re.search(r"1000000\d{3}", page) and len(page) < 500_000


@pytest.mark.parametrize(
    "folder", sorted((Path(__file__).parents[1] / "stored").glob("output-*")), ids=lambda own: own.name
)
def test_a_stored_output_has_a_page(tmp_path, folder):
    places = json.loads(re.search('type="application/json">(.*)</script>', page_of(folder, tmp_path))[1])["places"]
    assert places["n"][places["name"].index("Leeds")] == [20] * STEPS


def test_nothing_but_a_page_is_written_over(tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "stored/output-3", tmp_path / "out")
    (tmp_path / "mine.html").write_text("mine")
    cases = {"mine.html": "not a page that geo-ray made", "a.csv": "must end in .html", "out/map.html": "beside it"}
    for name, message in cases.items():
        with pytest.raises(geo_ray.UsageError, match=message):
            report_located(str(out), str(tmp_path / name))
    with pytest.raises(geo_ray.UsageError, match="not a folder that `geo-ray locate` wrote"):
        page_of(tmp_path, tmp_path)
    (out / "part-00000.parquet").write_text("PAR1")
    with pytest.raises(geo_ray.UsageError, match=r"part-00000.parquet is missing or damaged"):
        page_of(out, tmp_path)
    assert sorted(own.name for own in tmp_path.iterdir()) == ["mine.html", "out"]
