"""The exact tokens and input vectors of the paper's eight variants."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from geo_ray.config import END, MENTION, START, VECTOR, InputConfig, load_config
from geo_ray.encoders import ENCODERS, Blueprint, set_weights, to_batch
from geo_ray.entities.linker import Linker
from geo_ray.features.entity_tokens import entity_width
from geo_ray.features.reading import Reading
from geo_ray.models.pretrained import tokenizer_in
from geo_ray.posts.records import read_records
from geo_ray.posts.subjects import subjects_of

KIND = ENCODERS["transformer"]
MARKS = {START: "<start>", END: "<end>", MENTION: "<mention>", VECTOR: "<v>"}
POST = {"text": "成田から蔵王へ", "user_location": "東京"}
NARITA, OTHER_NARITA = "成田 (千葉県)", "成田 (福島県)"
# For each representation: the tokens for the two entities, and the entities whose mean each vector is.
INSERTED = {
    "MentionVec": ("<v>", "<v>", [[NARITA, OTHER_NARITA], ["蔵王"]]),
    "EntityVec": ("<v>", "<v>", [[NARITA], ["蔵王"]]),
    "ConvertedEntityVec": ("<v>", "<v>", [["千葉県"], ["宮城県"]]),
    "ConvertedBERTVec": ("千 葉 県", "宮 城 県", []),
}
LAYOUTS = {
    "concat": "[CLS] 成 田 か ら 蔵 王 へ <start> {} {} [SEP] 東 京 [SEP]",
    "infuse": "[CLS] <mention> 成 田 <start> {} <end> か ら <mention> 蔵 王 <start> {} <end> へ [SEP] 東 京 [SEP]",
}


class Variant:
    def __init__(self, folder, kb, max_length=512, **entities):
        settings = {"encoder.name": folder, "encoder.max_length": max_length}
        config = load_config("bert", settings={**settings, "entities": {"finder": "dictionary", **entities}})
        self.linker = Linker(config.entities, kb)
        files, self.weights = KIND.pretrained(config.encoder.name)
        self.blueprint = Blueprint(config.encoder, np.empty(0), files, entity_width(self.linker))
        self.tokenizer, self._inputs = tokenizer_in(files), KIND.inputs(self.blueprint)

    def inputs(self, *posts):
        return self._inputs(Reading(subjects_of(read_records(list(posts), InputConfig()), "post"), self.linker))

    def tokens(self, post):
        ids = self.inputs(post)["tokens"].values.tolist()
        return " ".join(MARKS.get(one) or self.tokenizer.convert_ids_to_tokens(one).removeprefix("##") for one in ids)


@pytest.fixture(params=["tiny_bert", "tiny_slow_bert"])
def folder(request):
    return request.getfixturevalue(request.param)


def vector_of(kb, *titles):
    return np.mean([kb.vectors[kb.entities["title"].index_of(title)].astype(np.float32) for title in titles], axis=0)


def test_one_tokenizer_is_fast_and_one_is_slow(tiny_bert, tiny_slow_bert, kb):
    assert [Variant(own, kb).tokenizer.is_fast for own in (tiny_bert, tiny_slow_bert)] == [True, False]


@pytest.mark.parametrize("position", LAYOUTS)
@pytest.mark.parametrize("representation", INSERTED)
def test_each_variant_has_the_papers_tokens_and_vectors(folder, kb, representation, position):
    variant = Variant(folder, kb, representation=representation, position=position)
    first, second, means = INSERTED[representation]
    assert variant.tokens(POST) == LAYOUTS[position].format(first, second)

    batch, network = to_batch(variant.inputs(POST)), KIND.network(variant.blueprint)
    set_weights(network, variant.weights, variant.weights)
    tokens, words = batch["tokens"].tolist(), variant.weights["body.embeddings.word_embeddings.weight"]
    assert batch["types"].tolist() == [0] * (len(tokens) - 3) + [1] * 3
    vectors = iter([vector_of(kb, *titles) @ network.projection.detach().numpy() for titles in means])
    markers = dict(zip((START, END, MENTION), network.markers.detach().numpy(), strict=True))
    expected = [next(vectors) if one == VECTOR else markers[one] if one < 0 else words[one] for one in tokens]
    torch.testing.assert_close(network.embed(batch), torch.tensor(np.array(expected)))


@pytest.mark.parametrize("location", ["東京", None])
def test_with_no_entities_it_is_the_tokenizers_own_pair(folder, kb, location):
    variant = Variant(folder, kb, representation="none")
    inputs = variant.inputs({**POST, "user_location": location})
    expected = variant.tokenizer(POST["text"], location, return_token_type_ids=True)
    assert inputs["tokens"].values.tolist() == expected["input_ids"]
    assert inputs["types"].values.tolist() == expected["token_type_ids"]


def test_a_post_with_no_link_gets_no_marker(folder, kb):
    assert Variant(folder, kb).tokens({"text": "雪だ"}) == "[CLS] 雪 だ [SEP]"


def test_a_post_cannot_spell_a_special_token(folder, kb):
    assert Variant(folder, kb).tokens({"text": "[SEP]"}) == "[CLS] [ S E P ] [SEP]"


@pytest.mark.parametrize(
    ("position", "expected"),
    [
        ("concat", "[CLS] 成 田 雪 雪 雪 雪 雪 雪 <start> <v> <v> [SEP] 東 京 [SEP]"),
        ("infuse", "[CLS] <mention> 成 田 <start> <v> <end> 雪 <mention> <start> <v> <end> [SEP] 東 京 [SEP]"),
    ],
)
def test_only_the_post_is_cut(folder, kb, position, expected):
    variant = Variant(folder, kb, 16, representation="EntityVec", position=position)
    assert variant.tokens({**POST, "text": "成田 " + "雪 " * 40 + "蔵王"}) == expected


def test_an_entity_on_a_border_stands_for_both_regions(tiny_bert, kb):
    post = {"text": "蔵王"}
    assert Variant(tiny_bert, kb, all_regions=True).tokens(post) == "[CLS] 蔵 王 <start> 宮 城 県 山 形 県 [SEP]"
    vectors = Variant(tiny_bert, kb, all_regions=True, representation="ConvertedEntityVec").inputs(post)["vectors"]
    np.testing.assert_allclose(vectors.values, vector_of(kb, "宮城県", "山形県"), atol=1e-6)


def test_the_gazetteer_serves_without_a_knowledge_base(tiny_bert):
    assert Variant(tiny_bert, None).tokens({"text": "成田市"}).endswith("<start> 千 葉 県 [SEP]")
    assert Variant(tiny_bert, None, representation="EntityVec").inputs({"text": "成田市"})["vectors"].values.any()


@pytest.mark.parametrize("position", LAYOUTS)
def test_any_post_fits_and_has_a_vector_for_each_place(tiny_bert, kb, position):
    variant = Variant(tiny_bert, kb, 24, representation="EntityVec", position=position)
    texts = st.lists(
        st.sampled_from(["成田", "蔵王", " ", "雪", "😀", "#", "\u3099", "a"]) | st.text(max_size=3), max_size=30
    )

    @given(st.lists(st.tuples(texts, texts), min_size=1, max_size=3))
    def check(pairs):
        inputs = variant.inputs(*({"text": "雪" + "".join(a), "user_location": "".join(b)} for a, b in pairs))
        assert np.diff(inputs["tokens"].offsets).max() <= 24
        assert len(inputs["vectors"].values) == (inputs["tokens"].values == VECTOR).sum() * kb.vectors.shape[1]

    check()
