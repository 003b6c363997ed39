"""A hashed bag of words and letter n-grams for each field: the bag encoder's input."""

import numpy as np
import polars as pl

from geo_ray.arrays import Ragged, kernel, offsets_of, rows_of
from geo_ray.features.reading import Reading
from geo_ray.features.vocabulary import Uses
from geo_ray.text import tokens as text
from geo_ray.text.hashing import SEED, build_index, extend, extend_all, find_all, hash_exactly
from geo_ray.text.tokens import Tokens

# For each field: the space that its words are hashed in, and the length of its n-grams (0 for none).
# Fields that share a space share what is learnt about a word.
WORDED = {"user_location": (1, 4), "user_description": (1, 0), "user_name": (2, 0), "text": (1, 0)}
CATEGORIES = "lang", "source", "user_timezone", "user_utc_offset"
BAGS = len(WORDED) + 1
_EDGE, _GRAM, _HANDLE = 1, 2, 3
_JOINS = text.UNSPACED | text.NUMBER


def hashed_bags(reading: Reading) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each bag: where each subject's tokens start, their hashes, and which are handles."""
    bags = [_hash_words(reading.tokens(field), *settings) for field, settings in WORDED.items()]
    named = reading.subjects.select(pl.col(name).cast(pl.String) + f"={name}" for name in CATEGORIES)
    present = np.stack([column.is_not_null().to_numpy() for column in named], axis=1)
    hashes = np.stack([hash_exactly(column) for column in named], axis=1)
    return [*bags, (offsets_of(present.nonzero()[0], len(named)), hashes[present], np.zeros(present.sum(), bool))]


def bag_tokens(subjects: pl.DataFrame) -> list[Uses]:
    return [Uses(rows_of(rows), hashes, is_handle=own) for rows, hashes, own in hashed_bags(Reading(subjects))]


class BagVocabulary:
    def __init__(self, hashes: np.ndarray) -> None:
        self._index = build_index(hashes)

    def __call__(self, reading: Reading) -> dict[str, Ragged]:
        """`tokens`: each subject's known tokens, bag after bag. `sizes`: how many each bag has."""
        offsets, hashes, _ = zip(*hashed_bags(reading), strict=True)
        tokens, sizes = _known(offsets, tuple(find_all(self._index, own) for own in hashes))
        by_subject = np.concatenate([[0], sizes.cumsum()[BAGS - 1 :: BAGS]])
        return {"tokens": Ragged(by_subject, tokens), "sizes": Ragged.of_matrix(sizes.reshape(-1, BAGS))}


@kernel
def _hash_words(tokens: Tokens, space: int, gram: int) -> tuple:
    token_rows, starts, flags, letters = tokens
    rows, hashes = np.zeros(len(token_rows), np.int64), np.empty(3 * len(flags) + len(letters), np.uint64)
    seed, is_handle = extend(SEED, space), np.zeros(len(hashes), np.bool_)
    count = 0
    for row in range(len(rows) - 1):
        for token in range(token_rows[row], token_rows[row + 1]):
            start, end = starts[token], starts[token + 1]
            hashes[count] = extend_all(
                extend(seed, _HANDLE) if flags[token] & text.HANDLE else seed, letters, start, end
            )
            is_handle[count] = flags[token] & text.HANDLE != 0
            count += 1
            # Letters of a script without spaces make words in twos and threes, also with the numbers among them.
            has_letter = flags[token] & text.UNSPACED
            for following in range(token + 1, min(token + 3, token_rows[row + 1]) if flags[token] & _JOINS else 0):
                has_letter |= flags[following] & text.UNSPACED
                if not has_letter or flags[following] not in (text.UNSPACED, text.NUMBER):
                    break
                hashes[count] = extend_all(hashes[count - 1], letters, starts[following], starts[following + 1])
                is_handle[count] = is_handle[count - 1]
                count += 1
            for first in range(start - 1, end - gram + 2 if 0 < gram <= end - start else start - 1):
                state = extend(seed, _GRAM)
                for at in range(first, first + gram):
                    state = extend(state, letters[at] if start <= at < end else _EDGE)
                hashes[count] = state
                count += 1
        rows[row + 1] = count
    return rows, hashes[:count], is_handle[:count]


@kernel
def _known(offsets: tuple, numbers: tuple) -> tuple:
    subjects, total = len(offsets[0]) - 1, 0
    for bag in numbers:
        total += len(bag)
    tokens, sizes = np.empty(total, np.int32), np.zeros(subjects * BAGS, np.int32)
    count = 0
    for row in range(subjects):
        for bag in range(BAGS):
            bounds, own, before = offsets[bag], numbers[bag], count
            for at in range(bounds[row], bounds[row + 1]):
                tokens[count] = own[at]
                count += tokens[count] >= 0
            sizes[row * BAGS + bag] = count - before
    return tokens[:count], sizes
