import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geo_ray.text.hashing import build_index, find, hash_exactly, hash_names
from geo_ray.text.tokens import tokenise


def words(texts):
    tokens = tokenise(pl.Series(texts, dtype=pl.String))
    spelled = ["".join(map(chr, part)) for part in np.split(tokens.letters, tokens.starts[1:-1])]
    return [spelled[start:end] for start, end in zip(tokens.rows[:-1], tokens.rows[1:], strict=True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("São Paulo, BRASIL", ["sao", "paulo", "brasil"]),
        ("İSTANBUL Ｔｏｋｙｏ 𝓛𝓮𝓮𝓭𝓼", ["istanbul", "tokyo", "leeds"]),
        ("see https://t.co/abc now", ["see", "now"]),
        ("@some_one o'clock", ["some_one", "oclock"]),
        ("東京🗼go", ["東", "京", "🗼", "go"]),
        (None, []),
    ],
)
def test_words_are_plain(text, expected):
    assert words([text]) == [expected]


@given(st.lists(st.text(), max_size=6))
def test_a_string_is_tokenised_alike_in_any_batch(texts):
    assert words(texts) == [words([text])[0] for text in texts]


def test_names_hash_alike_however_they_are_spaced():
    assert (
        hash_names(pl.Series(["São Paulo", "#SaoPaulo", "sao-paulo"]))
        .tolist()
        .count(hash_names(pl.Series(["saopaulo"]))[0])
        == 3
    )


def test_hashes_never_change():
    """Saved vocabularies and the choice of dev users depend on these."""
    assert hash_exactly(pl.Series(["geo-ray"])).tolist() == [11419468025153660095]
    assert hash_names(pl.Series(["Zürich 東京"])).tolist() == [7933670421361254905]


@given(st.sets(st.integers(0, 2**64 - 1)), st.integers(0, 2**64 - 1))
def test_the_index_agrees_with_a_dict(keys, other):
    positions = {key: at for at, key in enumerate(keys)}
    index = build_index(np.array(list(positions), np.uint64))
    assert all(find(index, np.uint64(key)) == positions.get(key, -1) for key in [*keys, other])
