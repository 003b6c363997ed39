"""The fusion network's input: each field as a sequence of tokens (Ebrahimi et al., 2018, sections 4 and 5.1)."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from geo_ray.arrays import Ragged, kernel, list_offsets, offsets_of, rows_of
from geo_ray.config import FUSION_FIELDS, WORDED_FIELDS
from geo_ray.features.reading import MOST_CHARACTERS, Reading
from geo_ray.features.vocabulary import Uses
from geo_ray.posts.contacts import account_of
from geo_ray.posts.schema import BETWEEN_POSTS
from geo_ray.text import tokens as text
from geo_ray.text.hashing import SEED, build_index, extend, extend_all, find_all, hash_exactly
from geo_ray.text.tokens import Tokens, tokenise, tokenise_with_origins

NEWEST_TOKENS = 1000
UNKNOWN = 0
# A token's lowest bits say which field it is of, so that one list of hashes holds all the vocabularies.
FIELD_BITS = np.uint64(15)
_WORDED = dict(
    zip(WORDED_FIELDS, ("text", "user_location", "user_description", "user_name", "user_timezone"), strict=True)
)
_LISTED = {"language": "languages", "time": "time_bins", "links": "domains", "source": "sources"}
_LINK = " 🔗 "
_HANDLE, _NUMBER, _HASHTAG = 1, 2, 3


class FusionVocabulary:
    """Each field numbers its own tokens from 1."""

    def __init__(self, hashes: np.ndarray) -> None:
        self._index, self._numbers = build_index(hashes), np.full(len(hashes) + 1, UNKNOWN, np.int32)
        self.sizes = {}
        for number, field in enumerate(FUSION_FIELDS):
            own = np.flatnonzero(hashes & FIELD_BITS == number)
            self._numbers[own], self.sizes[field] = np.arange(len(own)) + 1, len(own) + 1

    def numbers(self, hashes: np.ndarray) -> np.ndarray:
        return self._numbers[find_all(self._index, hashes)]

    def __call__(self, reading: Reading) -> dict[str, Ragged]:
        """An unknown word keeps its place in the sequence. Any other unknown token is left out."""
        inputs = {}
        for field, rows, choices in _fields(reading):
            tokens, *fallbacks = map(self.numbers, choices)
            for fallback in fallbacks:
                tokens = np.where(tokens == UNKNOWN, fallback, tokens)
            row = rows_of(rows)
            kept = rows[row + 1] - np.arange(len(row)) <= NEWEST_TOKENS if field in _WORDED else tokens != UNKNOWN
            inputs[field] = Ragged(offsets_of(row[kept], len(rows) - 1), tokens[kept])
        return inputs


def fusion_tokens(subjects: pl.DataFrame) -> Iterator[Uses]:
    """The paper's graph keeps every user of the data set, however few others mention them."""
    named = subjects["accounts"].list.first()
    yield Uses(
        named.is_not_null().arg_true().to_numpy(), _of_field(named.drop_nulls().to_numpy(), "network"), False, True
    )
    for field, rows, (hashes, *fallbacks) in _fields(Reading(subjects)):
        row = rows_of(rows)
        yield Uses(row, hashes, is_word=field in _WORDED)
        yield from (Uses(row[own != hashes], own[own != hashes]) for own in fallbacks)


def words_of(reading: Reading, vocabulary: FusionVocabulary, names: pl.Series) -> dict[str, list[str]]:
    """For one subject, what each token of its attended fields was written as. `names` are those of accounts."""
    words = {}
    for field in _WORDED:
        written = _written(reading.subjects, field)
        (_, starts, flags, _), origins = tokenise_with_origins(written)
        data, is_tagged = (written.item() or "").encode(), flags & (text.HANDLE | text.HASHTAG) > 0
        spans = zip(origins[starts[:-1], 0] - is_tagged, origins[starts[1:] - 1, 1], strict=True)
        words[field] = [data[start:end].decode(errors="ignore") for start, end in spans][-NEWEST_TOKENS:]
    name_of = dict(zip(vocabulary.numbers(_of_field(account_of(names).to_numpy(), "network")), names, strict=True))
    return words | {"network": [name_of.get(own, "?") for own in vocabulary(reading)["network"].values]}


def of_network(hashes: np.ndarray) -> np.ndarray:
    return hashes & FIELD_BITS == FUSION_FIELDS.index("network")


def _written(subjects: pl.DataFrame, field: str) -> pl.Series:
    column = _WORDED[field]
    written = subjects[column].str.head(MOST_CHARACTERS[column]).str.replace_all(r"https?://[!-~]*", _LINK)
    return written.str.split(BETWEEN_POSTS).list.reverse().list.join(BETWEEN_POSTS) if field == "text" else written


def _fields(reading: Reading) -> Iterator[tuple[str, np.ndarray, list[np.ndarray]]]:
    """Each field's name, the start of each row, and each token's hashes in order of preference."""
    subjects = reading.subjects
    for field in _WORDED:
        tokens = tokenise(_written(subjects, field))
        yield field, tokens.rows, [_of_field(hashes, field) for hashes in _hash_words(tokens)]

    both = (pl.col(name).fill_null([]) for name in ("contact_handles", "mentioners") if name in subjects)
    rows, neighbours = Ragged.of_lists(subjects.select(pl.concat_list(both).list.unique().list.sort()).to_series())
    yield "network", rows, [_of_field(neighbours, "network")]

    hours = (pl.col("user_utc_offset") / 3600).cast(pl.String)
    for values in subjects.select(**_LISTED, utc_offset=hours):
        lists = values.replace("", None).str.split(BETWEEN_POSTS).list.eval(pl.element().filter(pl.element() != ""))
        yield values.name, list_offsets(lists), [_of_field(hash_exactly(lists.explode().drop_nulls()), values.name)]


def _of_field(hashes: np.ndarray, field: str) -> np.ndarray:
    return hashes & ~FIELD_BITS | np.uint64(FUSION_FIELDS.index(field))


@kernel
def _hash_words(tokens: Tokens) -> tuple:
    """Mentions and numbers are replaced, and hashtags are not.

    In a script without spaces, each letter is read with the next one, or alone where that pair is unknown.
    """
    rows, starts, flags, letters = tokens
    pairs, singles = np.empty(len(flags), np.uint64), np.empty(len(flags), np.uint64)
    for row in range(len(rows) - 1):
        for token in range(rows[row], rows[row + 1]):
            start, end, own = starts[token], starts[token + 1], flags[token]
            if own & text.HANDLE and not own & text.UNSPACED:
                state = extend(SEED, _HANDLE)
            elif own & text.NUMBER and not own & text.HASHTAG and letters[start:end].max() <= ord("9"):
                state = extend(SEED, _NUMBER)
            else:
                state = extend_all(extend(SEED, _HASHTAG) if own & text.HASHTAG else SEED, letters, start, end)
            goes_on = own & text.UNSPACED and token + 1 < rows[row + 1] and flags[token + 1] == text.UNSPACED
            pairs[token], singles[token] = extend(state, letters[end]) if goes_on else state, state
    return pairs, singles
