from pathlib import Path

import pytest

import geo_ray
from geo_ray.posts.synthetic import synthetic_tweets
from tests.helpers import gps, tweet

FUSION = Path(__file__).parent / "stored/model-2-fusion"
TWEETS = list(synthetic_tweets(60))


def test_the_candidates_have_the_evidence_for_each(builtin):
    why = builtin.explain([tweet(text="Off to Osaka", location="Paris, TX", **gps(53.8, -1.55))], top=10)
    best, named = why.candidates.iloc[0], why.candidates.set_index("place")
    assert (why.answer["city"], why.answer["source"], best.place) == ("Paris", "model", "Paris, Texas")
    assert best.location > 0.5 and best.text == 0 and named.filter(like="Osaka", axis=0).text.max() > 0
    assert why.candidates.belief.is_monotonic_decreasing and why.candidates.belief.sum() <= 1.001
    assert {"location", "text"} <= set(why.evidence.kind) and "Paris, Texas" in repr(why) and why.words.empty


def test_a_corpus_adds_what_the_graph_says(builtin):
    friends = [tweet(n, f"f{n}", "hi @handle_7", **gps(53.8, -1.55)) for n in range(2, 5)]
    for user in "7", 7, "@Handle_7":
        why = builtin.explain([tweet(), *friends], user)
        assert why.answer["evidence"] == "3 contacts near Leeds, England" and why.candidates.contacts[0] > 0
    for user, message in (None, "of 4 users"), ("nobody", "0 users called nobody"):
        with pytest.raises(geo_ray.UsageError, match=message):
            builtin.explain([tweet(), *friends], user)


@pytest.mark.parametrize("options", [{}, {"regions": "kdtree"}, {"model": FUSION}])
def test_the_answer_is_that_of_locate(trained, options):
    locator = geo_ray.load(**options) if options else trained
    rows = locator.locate(TWEETS).query("source == 'model'").head(3)
    for row in rows.itertuples():
        answer = locator.explain(TWEETS, row.user_id).answer
        assert (answer["region"], answer["confidence"], answer["evidence"]) == (
            row.region,
            row.confidence,
            row.evidence,
        )


def test_the_fusion_network_shows_what_its_attention_chose():
    posts = [
        tweet(1, text="Coffee, #rain and coffee with @synthetic_star https://a.example/x", location="Leeds 北海道")
    ]
    why = geo_ray.load(FUSION).explain(posts, top=20)
    words = why.words.groupby("field").word.agg(set).to_dict()
    assert words["location"] == {"Leeds", "北", "海", "道"} and words["text"] >= {"Coffee", "#rain", "@synthetic_star"}
    assert why.words.groupby("field").attention.sum().tolist() == pytest.approx([1] * len(words), abs=0.001)
    assert why.contacts.values.tolist() == [["synthetic_star", 1]]
