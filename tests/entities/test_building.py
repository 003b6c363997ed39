import bz2
import gzip
import json
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geo_ray.config import load_config
from geo_ray.entities.build import wikitext
from geo_ray.entities.knowledge_base import load_kb
from geo_ray.errors import UsageError
from geo_ray.pipelines.kb import build_kb
from geo_ray.storage import Location
from tests.japan import PAGES, PLACES, as_cirrus, as_xml


@pytest.fixture
def build(tmp_path):
    def build(*contents, encoding=None, **files):
        for name, content in {**dict(enumerate(contents)), **files}.items():
            (tmp_path / f"{name}").write_bytes(content if isinstance(content, bytes) else content.encode())
        sources = [str(tmp_path / str(number)) for number in range(len(contents))]
        named = {name.partition(".")[0]: str(tmp_path / name) for name in files}
        build_kb(sources, str(tmp_path / "kb"), load_config(encoding=encoding), **named, replace=True)
        return load_kb(Location.of(tmp_path / "kb"))

    return build


def anchors(kb):
    rows = kb.mentions.with_columns(title=kb.entities["title"].gather(kb.mentions["entity"])).drop_nulls("links")
    return {(mention, title): links for mention, title, links in rows.select("mention", "title", "links").rows()}


def entity(kb, title):
    row = kb.entities.row(by_predicate=pl.col("title") == title, named=True)
    return {**row, "regions": {own["region"]: own["weight"] for own in row["regions"]}}


def test_anchors_are_counted_through_redirects_and_pruned_by_both_rules(build):
    found = anchors(build(as_xml(PAGES)))
    airport = {mention: links for (mention, title), links in found.items() if title == "成田国際空港"}
    # 「あの空港」 and 「新東京空港」 are no part of the title, and 「国際」 has one link in 200.
    assert airport == {"成田": 150, "成田国際空港": 46}
    assert found["成田", "成田市"] == 3


def test_entities_have_their_prefectures_and_coordinates(build):
    kb = build(as_xml(PAGES))
    zao, airport, fuchu, paris = (entity(kb, title) for title in ("蔵王連峰", "成田国際空港", "府中の森", "リヨン"))
    assert (zao["region"], zao["regions"]) == ("宮城県", {"宮城県": 0.5, "山形県": 0.5})
    assert (airport["region"], airport["lat"], airport["lon"]) == ("千葉県", 35.75, pytest.approx(140.3875))
    assert fuchu["regions"] == {"東京都": 1}
    assert paris["region"].endswith("France") and list(paris["regions"]) == [paris["region"]]
    assert entity(kb, "架空太郎")["kind"] == "related"
    assert not {"数学", "旅行記", "Wikipedia:案内", "成田空港"} & set(kb.entities["title"])


def test_every_kind_of_dump_gives_the_same(build):
    expected, titles = build(as_xml(PAGES)), list(PAGES)
    whole = as_cirrus(PAGES, with_redirect_records=True).splitlines(keepends=True)
    for dump in (
        [bz2.compress(b'<?xml version="1.0"?>\n' + as_xml(PAGES))],
        [as_xml({title: PAGES[title] for title in part}) for part in (titles[::2], titles[1::2])],
        [gzip.compress(as_cirrus(PAGES))],
        [bz2.compress(b"".join(part)) for part in (whole[:6], whole[6:])],
    ):
        kb = build(*dump)
        assert kb.entities.equals(expected.entities) and kb.mentions.equals(expected.mentions)


def test_the_coordinates_that_cirrus_states_come_first(build):
    page = {"title": "島", "source_text": "{{Coord|1|1}}", "coordinates": [{"coord": {"lat": 26.2, "lon": 127.7}}]}
    assert entity(build('{"index": {}}\n' + json.dumps(page)), "島")["region"] == "沖縄県"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress])
@pytest.mark.parametrize("write", [as_xml, as_cirrus])
def test_a_dump_that_is_cut_short_builds_nothing(build, tmp_path, write, pack):
    content = pack(write(PAGES))
    with pytest.raises(UsageError, match=r"0 is cut short or damaged.*Download it again"):
        build(content[: len(content) * 2 // 3])
    assert not (tmp_path / "kb").exists()


def test_shinra_says_which_pages_are_geographic(build):
    classes = [
        {"page_id": "1", "title": "架空太郎", "ENEs": {"AUTO": [{"prob": 0.9, "ENE": "1.1"}]}},
        {"pageid": 2, "title": "旅行記", "ENEs": [{"ENE_id": "1.8.1", "prob": 1}]},
        {"pageid": 3, "title": "成田市", "ENEs": [{"ENE_id": "1.5.1.1"}]},
        {"pageid": 4, "title": "リヨン", "ENEs": [{"ENE_id": "1.50"}]},
    ]
    kb = build(as_xml(PAGES), classes="\n".join(map(json.dumps, classes)))
    kinds = dict(kb.entities.select("title", "kind").rows())
    assert [kinds.get(title) for title in ("架空太郎", "旅行記", "成田市", "リヨン", "蔵王連峰")] == [
        *(None, "event", "location", None, "place")
    ]
    with pytest.raises(UsageError, match="classes, line 1"):
        build(as_xml(PAGES), classes="title,class")


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin"])
@pytest.mark.parametrize("form", ["[{}]", "##{}##", "{}"])
def test_vectors_are_read_under_each_spelling(build, name, form):
    rows = {form.format("成田市"): [3, 4], form.format("蔵王連峰"): [0, 2], "数学": [1, 1]}
    rows = {"成田市": [1, 0], **rows}  # the plain word, which the entity outranks
    encode = (lambda v: np.float32(v).tobytes()) if "bin" in name else lambda v: " ".join(map(str, v)).encode()
    content = f"{len(rows)} 2\n".encode() + b"".join(f"{key} ".encode() + encode(v) + b"\n" for key, v in rows.items())
    kb = build(as_xml(PAGES), **{name: content})
    vectors = dict(zip(kb.entities["title"], kb.vectors.tolist(), strict=True))
    assert vectors["成田市"] == vectors["千葉県"] == pytest.approx([0.6, 0.8], abs=1e-3)
    assert (vectors["蔵王連峰"], vectors["リヨン"]) == ([0, 1], [0, 0])
    with pytest.raises(UsageError, match="Cannot read the vectors"):
        build(as_xml(PAGES), **{name: content[:-12]})


def test_trained_vectors_bring_a_regions_entities_together(build):
    regions = "北海道", "沖縄県", "大阪府", "長野県"
    kb = build("name,prefecture\n" + "".join(f"place {n},{regions[n % 4]}\n" for n in range(200)))
    is_listed = (kb.entities["kind"] == "place").to_numpy()
    vectors, region = kb.vectors[is_listed].astype(float), kb.entities["region"].to_numpy()[is_listed]
    nearest = (vectors @ vectors.T - 2 * np.eye(200)).argmax(1)
    assert (region[nearest] == region).mean() > 0.9


def test_a_table_gives_titles_regions_and_ranks(kb):
    assert entity(kb, "蔵王")["regions"] == {"宮城県": 0.5, "山形県": 0.5}
    assert entity(kb, "Gaslight Pier")["region"] == "Illinois, United States"
    ranked = kb.entities["title"].gather(kb.mentions.filter(mention="府中")["entity"])
    assert ranked.to_list() == ["府中 (東京都)", "府中 (広島県)"]


def test_a_table_as_excel_saves_it_gives_the_same(build, kb):
    saved = PLACES.replace(";", "・").replace(",", ";").replace(".", ",").replace("\n", "\r\n").replace("name", "Name")
    assert build(saved.encode("cp932"), encoding="cp932").about["digest"] == kb.about["digest"]


def test_a_dump_and_a_table_go_together(build):
    kb = build(as_xml(PAGES), "name,prefecture\n成田市,Chiba\n")
    assert {"成田市", "成田市 (千葉県)"} < set(kb.entities["title"]) and kb.entities["title"].is_unique().all()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("place,prefecture\na,東京都\n", "no `name` column"),
        ("name,prefecture\na,東京都\nb,Narnia\n", "line 3: the place has no"),
        ("name,prefecture\n,東京都\n", "line 2: the place has no `name`"),
        ("name,prefecture,size\na,東京都,big\n", "line 2: the `size`"),
        ("name,prefecture,lat,lon\na,東京都,135,35\nb,東京都,35,139\nc,東京都,35,139\n", "line 2: .* not a point"),
        ("name,prefecture\n", "lists no places"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(build, table, message):
    with pytest.raises(UsageError, match=message):
        build(table)


def test_another_format_version_and_damage_are_named(build, tmp_path):
    build(PLACES)
    (tmp_path / "kb/entities.parquet").write_bytes(b"PAR1")
    with pytest.raises(UsageError, match="is damaged"):
        load_kb(Location.of(tmp_path / "kb"))
    (tmp_path / "kb/kb.json").write_text('{"version": 2}')
    with pytest.raises(UsageError, match=r"format 2.*Upgrade geo-ray, or build it again"):
        load_kb(Location.of(tmp_path / "kb"))


@pytest.mark.parametrize(
    ("text", "point"),
    [
        ("{{Coord|33|30|S|70|45|W|display=title}}", (-33.5, -70.75)),
        ("{{coord | 35.5 | -139.25 |type:city}}", (35.5, -139.25)),
        ("{{Coord|35.5|N|139.25|E}}", (35.5, 139.25)),
        ("{{山|緯度度 = 35|緯度分 = 30|緯度秒 = |経度度 = 139|経度分 = 15}}", (35.5, 139.25)),
        ("{{Coord|1|2}}\n== 節 ==\n{{Coord|3|4|display=inline,title}}", (3, 4)),
        ("概要\n== 節 ==\n{{Coord|3|4}}", (None, None)),
        ("{{Coord|3|N|4|E|globe:moon}}", (None, None)),
        ("{{Coord|95|4}}", (None, None)),
    ],
)
def test_coordinates(text, point):
    assert wikitext.points_in(pl.DataFrame({"text": [text]})).row(0) == point


@given(
    st.lists(
        st.sampled_from([*"{}[]|=#.-NE1 \n", "{{Coord|", "[[", "]]", "}}", "東京都", "|緯度度=", "35"]), max_size=30
    )
)
def test_any_wikitext_can_be_read(parts):
    pages = pl.DataFrame({"title": ["a"], "text": ["".join(parts)]})
    lat, lon = wikitext.points_in(pages).row(0)
    assert lat is None or (abs(lat) <= 90 and math.isfinite(lon))
    assert (wikitext.prefectures_in(pages)["first"][0] is not None) == ("東京都" in parts)
    assert not wikitext.links_in(pages)["title"].str.contains(r"[\[\]|#]").any()
