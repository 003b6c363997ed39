import csv
import io
import json

import geopandas
import pandas as pd
import polars as pl
import pytest

import geo_ray
from geo_ray import shards
from geo_ray.pipelines.locate import locate_archive
from geo_ray.pipelines.nightly import output
from geo_ray.pipelines.nightly.part_formats import as_csv
from geo_ray.posts.synthetic import synthetic_tweets
from tests.helpers import read_output, write_lines


@pytest.fixture
def locate(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SMALLEST_BUCKET", 50)
    monkeypatch.setattr(shards, "LARGEST_BUCKET", 50)
    archive = write_lines(tmp_path / "a.jsonl", synthetic_tweets(60))

    def run(format, out="out", replace=False):
        locator = geo_ray.load(format=format, by="post", regions="prefectures")
        locate_archive([str(archive)], str(tmp_path / out), locator, replace)
        return sorted((tmp_path / out).glob("part-*"))

    return run


def test_every_format_holds_the_same_rows(tmp_path, locate):
    assert len(locate("parquet")) > 1
    expected = read_output(tmp_path / "out")["post_id", "region", "confidence"].rows()
    rows = [json.loads(line) for part in locate("jsonl", "lines") for line in part.read_bytes().splitlines()]
    assert sorted((row["post_id"], row["region"], row["confidence"]) for row in rows) == expected
    (sheet,) = locate("csv", "sheet")
    rows = pd.read_csv(sheet).astype({"post_id": str}).sort_values("post_id")
    assert list(zip(rows.post_id, rows.region, rows.confidence, strict=True)) == expected
    assert sheet.read_bytes().startswith(b"\xef\xbb\xbf") and "東京都" in set(rows.region)


def test_geopandas_opens_geoparquet(tmp_path):
    archive = write_lines(tmp_path / "a.jsonl", synthetic_tweets(60))
    locate_archive([str(archive)], str(tmp_path / "out"), geo_ray.load(format="geoparquet", min_confidence=0.3))
    rows = geopandas.read_parquet(tmp_path / "out")
    assert rows.crs.equals("OGC:CRS84") and len(rows) == 60 and 0 < rows.geometry.isna().sum() < 60
    assert rows.geometry.x.equals(rows.lon) and rows.geometry.y.equals(rows.lat)


def test_csv_that_no_sheet_holds_stays_in_parts(locate, monkeypatch):
    whole = pd.read_csv(*locate("csv", "one"))
    monkeypatch.setattr(output, "ROWS_IN_A_SHEET", 100)
    parts = locate("csv")
    assert len(parts) > 1 and pd.concat(map(pd.read_csv, parts)).post_id.tolist() == whole.post_id.tolist()


def test_another_format_needs_replace_and_leaves_nothing_of_the_last(locate):
    locate("parquet")
    with pytest.raises(geo_ray.UsageError, match="differs in: format"):
        locate("csv")
    assert [part.name for part in locate("csv", replace=True)] == ["part-00000.csv"]


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((own, f"'{own}") for own in ["=1+1", "+A1", "-A1", "@ann hi", " =1", "\t=1", "\r\n=1", "＝1", "-1-1"]),
        *((own, f"{own}\t") for own in ["1251395730180760871", "007", "1E5", "1-2", "10:30", "MAR-1", "true", "1.50"]),
        *((own, own) for own in ["7", "-18000", "0.25", "東京都", 'a "b",\n=c', "JP-13", "Leeds"]),
    ],
)
def test_a_spreadsheet_takes_text_for_text(text, cell):
    content = as_csv(pl.DataFrame({text: [text], "lon": [-1.5]})).decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(content, newline=""))) == [[cell, "lon"], [cell, "-1.5"]]
