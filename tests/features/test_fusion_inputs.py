import numpy as np
import polars as pl

from geo_ray.arrays import to_frame
from geo_ray.config import EncoderConfig, InputConfig
from geo_ray.encoders import ENCODERS
from geo_ray.features.bag import bag_tokens
from geo_ray.features.dropout import with_fields_dropped
from geo_ray.features.fusion import UNKNOWN, FusionVocabulary, fusion_tokens
from geo_ray.features.reading import Reading
from geo_ray.features.vocabulary import choose_vocabulary
from geo_ray.features.word2vec import word_vectors
from geo_ray.graph.edges import with_mentioners
from geo_ray.posts.records import read_records
from geo_ray.posts.subjects import subjects_of
from geo_ray.posts.synthetic import synthetic_tweets
from geo_ray.shards import LocalShards
from tests.helpers import tweet


def subjects(records):
    users = subjects_of(read_records(records, InputConfig()), "user", ENCODERS["fusion"].asks)
    return with_mentioners(LocalShards([users]), lambda rows: rows).collect()


def texts(*written):
    return [{"user_id": f"u{number}", "text": text} for number, text in enumerate(written)]


def encoded(records, known=None, **settings):
    """With a vocabulary that holds every token of `known`, or else of the records."""
    if settings:
        vocabulary, _ = choose_vocabulary(LocalShards([subjects(records)]), fusion_tokens, EncoderConfig(**settings))
    else:
        vocabulary = np.unique(np.concatenate([uses.token for uses in fusion_tokens(subjects(known or records))]))
    return to_frame(FusionVocabulary(vocabulary)(Reading(subjects(records)))).to_dict(as_series=False)


def test_links_mentions_and_numbers_are_replaced_and_hashtags_are_not():
    one, other = encoded(texts("@ann_1 12 http://a.b/c #leeds leeds 2day", "@bo 7 https://t.co/x #york LEEDS 4ever"))[
        "text"
    ]
    assert [a == b for a, b in zip(one, other, strict=True)] == [True, True, True, False, True, False]
    assert len(set(one)) == 6


def test_a_users_posts_run_from_old_to_new_and_only_the_newest_tokens_stay():
    posts = [
        {"user_id": "a", "text": "second\nthird", "created_at": "2020-01-02"},
        {"user_id": "a", "text": "old " * 1200 + "first", "created_at": "2020-01-01"},
        {"user_id": "b", "text": "first second third"},
    ]
    long, short = encoded(posts)["text"]
    assert len(long) == 1000 and long[-3:] == short


def test_text_without_spaces_is_read_in_pairs_of_letters_or_else_singly():
    tokyo, kyoto, novel, unseen = encoded(texts("東京都", "京都", "東都", "กรุง"), known=texts("東京都"))["text"]
    assert tokyo[1:] == kyoto and UNKNOWN not in tokyo + novel and novel[0] != tokyo[0]
    assert unseen == [UNKNOWN] * 4


def test_categories_are_counted_over_a_users_posts():
    def post(number, time, url, **fields):
        record = tweet(number, entities={"urls": [{"expanded_url": url}] if url else []}, **fields)
        record["user"]["utc_offset"] = -18000
        return record | {"created_at": f"Sat Feb 01 {time}:00 +0000 2020"}

    found = encoded(
        [
            post(1, "12:10", "https://www.BBC.co.uk/a", lang="en", source="web"),
            post(2, "12:19", "http://bbc.co.uk/b", lang="en", source="web"),
            post(3, "12:20", None, lang="cy", source="phone"),
        ]
    )
    counts = {name: sorted(np.unique(found[name][0], return_counts=True)[1]) for name in list(found)[-5:]}
    assert counts == {"language": [1, 2], "time": [1, 2], "links": [2], "source": [1, 2], "utc_offset": [1]}


def test_the_network_is_undirected_and_drops_external_accounts_with_under_three_users():
    network = encoded(texts("@u1 @pair @trio", "hello", "@pair @trio", "@trio", "alone"), min_count=5)["network"]
    assert list(map(len, network)) == [2, 1, 1, 1, 0] and network[2] == network[3] != network[1]


def test_a_word_needs_its_uses_and_three_users():
    found = encoded(texts("often often seldom " + "secret " * 9, "often often seldom", "often seldom"), min_count=5)
    assert [token != UNKNOWN for token in found["text"][0][:4]] == [True, True, False, False]


def test_the_bag_keeps_no_word_of_fewer_than_three_users():
    def posts(*rows):
        return read_records([{"user_id": user, "text": text} for user, text in rows], InputConfig())

    pieces = [posts(*[("1", "common secret")] * 5), posts(("2", "common secret"), ("3", "common"))]
    vocabulary, _ = choose_vocabulary(LocalShards(pieces, buckets=3), bag_tokens, EncoderConfig())
    assert vocabulary.tolist() == bag_tokens(posts(("9", "common")))[3].token.tolist()


def test_word2vec_brings_words_of_one_topic_together():
    chance = np.random.default_rng(0)
    blocks = [pl.DataFrame({"text": chance.integers(low, low + 50, (1500, 10)).tolist()}).clone for low in (1, 51)]
    vectors = word_vectors(blocks, tokens=102, width=8, seed=0)
    assert not vectors[[UNKNOWN, 101]].any()
    unit = vectors[1:101] / np.linalg.norm(vectors[1:101], axis=1, keepdims=True)
    assert (unit[:50] @ unit[:50].T).mean() > (unit[:50] @ unit[50:].T).mean() + 0.3


def test_each_copy_lacks_its_share_of_fields():
    users = subjects(list(synthetic_tweets(1000)))
    _, *copies = with_fields_dropped(users, 0.3).iter_slices(1000)
    for share, copy in zip((0.3, 0.6), copies, strict=True):
        assert all(abs(copy[name].null_count() / 1000 - share) < 0.05 for name in ("text", "lang", "contacts"))
