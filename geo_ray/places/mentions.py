"""Find the gazetteer's names in tokenised text."""

from typing import NamedTuple

import numpy as np

from geo_ray.arrays import kernel
from geo_ray.places.tables import RANKS, Names
from geo_ray.text import tokens as text
from geo_ray.text.hashing import extend_all, find, find_all, hash_spans
from geo_ray.text.tokens import Tokens

_RANK_LETTERS, _LAST_LETTERS = tuple(map(ord, RANKS)), tuple(map(ord, RANKS + "都道"))
# In prose, a name is skipped when its `distinctness` is below these.
CAPITALISED_FLOOR, LOWER_CASE_FLOOR = 0.0, 1.2


class Mentions(NamedTuple):
    rows: np.ndarray  # [strings + 1] each string's first mention
    name: np.ndarray
    first: np.ndarray  # token
    end: np.ndarray  # the token after it


def find_mentions(tokens: Tokens, names: Names, in_prose: bool, unspaced_floor: float = CAPITALISED_FLOOR) -> Mentions:
    """The longest name wins, from left to right: no York in New York, and no 京都 in 東京都."""
    words = hash_spans(tokens.starts[:-1], tokens.starts[1:], tokens.letters)
    return Mentions(*_find_mentions(tokens, words, find_all(names.lookup, words), names, in_prose, unspaced_floor))


@kernel
def _find_mentions(
    tokens: Tokens, hashes: np.ndarray, entries: np.ndarray, names: Names, in_prose: bool, unspaced_floor: float
) -> tuple:
    """`hashes` and `entries` are those of each token on its own."""
    token_rows, starts, flags, letters = tokens
    lookup, words, goes_on, distinctness = names.lookup, names.words, names.goes_on, names.distinctness
    rows, found = np.zeros(len(token_rows), np.int64), np.empty((3, len(flags)), np.int64)
    count = 0
    for row in range(len(rows) - 1):
        first, last = token_rows[row], token_rows[row + 1]
        while first < last:
            state, entry, name, end, spelled_out = hashes[first], entries[first], -1, first + 1, True
            for token in range(first, last):
                if flags[token] & text.HANDLE or (token > first and flags[token] & text.AFTER_PAUSE):
                    break
                if token > first:
                    state = extend_all(state, letters, starts[token], starts[token + 1])
                    entry = find(lookup, state)
                spelled_out &= starts[token + 1] - starts[token] == 1
                # The word count keeps "so on" from being read as the town of Soon, but lets "D.C." through.
                if entry >= 0 and words[entry] and (token - first < words[entry] or spelled_out):
                    name, end = entry, token + 1
                if not (goes_on[entry] if entry >= 0 else spelled_out and not flags[token] & text.UNSPACED):
                    break
            if name >= 0 and (not in_prose or distinctness[name] >= _floor(flags[first], unspaced_floor)):
                # A name has one rank: the 町 after 東京都 starts 町田.
                if end < last and flags[end] == text.UNSPACED and letters[starts[end] - 1] not in _LAST_LETTERS:
                    end += letters[starts[end]] in _RANK_LETTERS
                found[0, count], found[1, count], found[2, count] = name, first, end
                count += 1
            first = end
        rows[row + 1] = count
    return rows, found[0, :count].copy(), found[1, :count].copy(), found[2, :count].copy()


@kernel
def _floor(flags: int, unspaced: float) -> float:
    if flags & text.ALL_CAPS and flags & text.AFTER_COMMA:
        return -np.inf
    if flags & text.UNSPACED:
        return unspaced
    return CAPITALISED_FLOOR if flags & (text.CAPITALISED | text.HASHTAG) else LOWER_CASE_FLOOR
