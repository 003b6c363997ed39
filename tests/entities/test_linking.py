import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import geo_ray
from geo_ray.config import EntitiesConfig
from geo_ray.entities import ginza
from geo_ray.entities.finders import FINDERS
from geo_ray.entities.linker import FIELDS, Linker
from geo_ray.entities.regions import region_names
from geo_ray.errors import UsageError
from geo_ray.places.gazetteer import gazetteer

WORDS = ["成田", "府中", "蔵王", "鞆の浦", "京都", "東京都", "大津波", "Gaslight Pier", "、", " ", "#", "😀", "に行く"]
posts = st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=8).map("".join) | st.none()


def links_of(kb, texts, locations=None, **settings):
    columns = texts, locations or [None] * len(texts), [None] * len(texts)
    fields = {name: pl.Series(column, dtype=pl.String) for name, column in zip(FIELDS, columns, strict=True)}
    return Linker(EntitiesConfig(**settings), kb)(fields)


def linked(kb, text, location=None, **settings):
    return kb.entities["title"].gather(links_of(kb, [text], [location], **settings).mentions["entity"]).to_list()


def regions(kb, text, location=None, **settings):
    beliefs = links_of(kb, [text], [location], **settings).beliefs.filter(field=0).sort("weight", descending=True)
    return region_names(pl.Series(gazetteer().places.state[beliefs["place"]], dtype=pl.Int64)).to_list()


def found(kb, text, finder="dictionary"):
    spans = FINDERS[finder](pl.Series([text]), Linker(EntitiesConfig(), kb).catalogue.names)
    return [text.encode()[start:end].decode() for start, end in zip(spans.start, spans.end, strict=True)]


@pytest.mark.parametrize(
    ("text", "mentions"),
    [
        ("東京都に住む", ["東京都"]),
        ("東京都府中市", ["東京都", "府中市"]),
        ("京都に行く", ["京都"]),
        ("大津波警報が出た", []),
        ("大津に着いた", ["大津"]),
        ("広島県内は雨", ["広島県"]),
        ("😀ユニバーサル・スタジオ！", ["ユニバーサル・スタジオ"]),
        ("at #GaslightPier, not Gaslight Piers", ["GaslightPier"]),
        ("https://example.com/a @成田 ", []),
    ],
)
def test_the_dictionary_keeps_to_word_boundaries(kb, text, mentions):
    assert found(kb, text) == mentions


def test_no_kyoto_in_tokyo_even_where_tokyo_is_no_entity(kb):
    from dataclasses import replace

    only_kyoto = replace(kb, mentions=kb.mentions.filter(mention="京都"))
    assert [found(only_kyoto, text) for text in ("東京都", "東京都内", "東京都庁へ", "京都へ")] == [
        [],
        [],
        [],
        ["京都"],
    ]


def test_the_built_in_model_reads_no_town_in_a_tsunami(builtin):
    rows = builtin.locate([{"text": "大津波警報が出た"}, {"text": "大津市に着いた"}])
    assert ["tsu" in evidence for evidence in rows.evidence.fillna("")] == [False, True]


def test_other_mentions_and_the_profile_choose_among_candidates(kb):
    assert linked(kb, "府中に来た") == ["府中 (東京都)"]
    assert linked(kb, "鞆の浦から府中に来た") == ["鞆の浦", "府中 (広島県)"]
    for profile in "広島県福山市", "Fukuyama, Hiroshima":
        assert linked(kb, "府中に来た", profile) == ["府中 (広島県)"]
    assert linked(kb, "鞆の浦から府中に来た", "広島県", context=False) == ["鞆の浦", "府中 (東京都)"]


def test_an_entity_counts_for_each_region_that_it_touches(kb):
    assert set(regions(kb, "蔵王は雪だ")) == {"宮城県", "山形県"}
    assert regions(kb, "蔵王は雪だ", "山形県")[0] == "山形県"
    assert regions(kb, "蔵王は雪だ", "山形県", all_regions=False) == ["宮城県"]


@given(st.lists(st.tuples(posts, posts), max_size=5))
def test_a_post_links_the_same_in_any_batch(kb, pairs):
    together = links_of(kb, [text for text, _ in pairs], [location for _, location in pairs])
    assert (together.beliefs.group_by("row", "field").agg(pl.sum("weight"))["weight"] < 1).all()
    for row, (text, location) in enumerate(pairs):
        for alone, among in zip(links_of(kb, [text], [location]), together, strict=True):
            assert alone.drop("row").equals(among.filter(row=row).drop("row"))


def test_ginza_has_all_the_papers_classes():
    assert len(ginza.CLASSES) == 56 and set(ginza.language().get_pipe("ner").labels) >= ginza.CLASSES


def test_ginza_finds_places_and_not_people(kb):
    assert found(kb, "😀 今日は広島県へ行きます。成田太郎さんも来ます。", "ginza") == ["広島県"]


def test_a_post_past_ginzas_limit_is_cut(kb):
    texts = ["広島県へ行きます。" + "㍿" * 6000, None, "大阪府へ行きます。"]
    assert links_of(kb, texts, finder="ginza").mentions["row"].to_list() == [0, 2]


def test_without_the_ja_extra_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(ginza, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"pip install '.\[ja\]'.*entities.finder=dictionary"):
        ginza.require_ginza()


def test_a_district_of_the_postal_directory_counts_for_its_prefecture(kb_folder):
    post = [{"text": "伏菟野地区で崩壊が起きた"}]
    options = {"kb": kb_folder, "regions": "prefectures"}
    assert geo_ray.load(**options).locate(post).region[0] == "和歌山県"
    assert geo_ray.load(**options, settings={"entities.districts": False}).locate(post).region[0] != "和歌山県"
