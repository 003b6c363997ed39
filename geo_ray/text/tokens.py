"""Split a column of strings into words, in one pass over its bytes."""

from typing import NamedTuple

import numpy as np
import polars as pl

from geo_ray.arrays import kernel, utf8_bytes
from geo_ray.text import alphabet as chars

CAPITALISED, ALL_CAPS, UNSPACED, AFTER_COMMA, AFTER_BREAK, HASHTAG, HANDLE, SYMBOL, NUMBER = (
    1 << bit for bit in range(9)
)
AFTER_PAUSE = AFTER_COMMA | AFTER_BREAK


class Tokens(NamedTuple):
    """A token is a word, an emoji, or one letter of a script without spaces. Links are left out."""

    rows: np.ndarray  # [strings + 1] each string's first token
    starts: np.ndarray  # [tokens + 1] each token's first letter
    flags: np.ndarray  # [tokens]
    letters: np.ndarray  # code points, without case or accents


def tokenise(column: pl.Series) -> Tokens:
    return Tokens(*_tokenise(*utf8_bytes(column), chars.alphabet(), np.empty((0, 2), np.int32)))


def tokenise_with_origins(column: pl.Series) -> tuple[Tokens, np.ndarray]:
    """Also [letters, 2]: the bytes of its string that each letter starts and ends at."""
    offsets, data = utf8_bytes(column)
    origins = np.empty((offsets[-1] - offsets[0], 2), np.int32)
    return Tokens(*_tokenise(offsets, data, chars.alphabet(), origins)), origins


@kernel
def _tokenise(offsets: np.ndarray, data: np.ndarray, alphabet: np.ndarray, origins: np.ndarray) -> tuple:
    size = offsets[-1] - offsets[0]
    rows = np.zeros(len(offsets), np.int64)
    starts, flags, letters = np.empty(size + 1, np.int64), np.empty(size, np.int16), np.empty(size, np.uint32)
    tokens = written = 0
    for row in range(len(offsets) - 1):
        at, end = offsets[row], offsets[row + 1]
        pending, in_word = AFTER_BREAK, False
        while at < end:
            if not in_word and _starts_link(data, at, end):
                while at < end and 32 < data[at] < 128:
                    at += 1
                pending = AFTER_BREAK
                continue
            began = at
            code, at = _next_character(data, at)
            entry = alphabet[min(code, chars.CHARACTERS - 1)]
            kind = entry >> chars.CLASS_SHIFT
            if code == ord("_") and (flags[tokens - 1] if in_word else pending) & HANDLE:
                kind = chars.LOWER
            if kind == chars.IGNORED:
                continue
            if kind < chars.LOWER:
                pending = pending & AFTER_PAUSE | _gap_flag(kind)
                in_word = False
                continue
            if not in_word or kind >= chars.UNSPACED:
                starts[tokens], flags[tokens] = written, pending | _opening_flags(kind)
                tokens += 1
                pending = AFTER_BREAK if kind == chars.SYMBOL else 0
                in_word = kind < chars.UNSPACED
            elif kind == chars.LOWER:
                flags[tokens - 1] &= ~ALL_CAPS
            letters[written] = entry & ((1 << chars.CLASS_SHIFT) - 1)
            if len(origins):
                origins[written, 0], origins[written, 1] = began - offsets[row], at - offsets[row]
            written += 1
        rows[row + 1] = tokens
    starts[tokens] = written
    return rows, starts[: tokens + 1], flags[:tokens], letters[:written]


@kernel
def _next_character(data: np.ndarray, at: int) -> tuple:
    code = np.int64(data[at])
    if code < 0x80:
        return code, at + 1
    length = 2 if code < 0xE0 else 3 if code < 0xF0 else 4
    code &= 0x7F >> length
    for follower in range(at + 1, at + length):
        code = code << 6 | data[follower] & 0x3F
    return code, at + length


@kernel
def _starts_link(data: np.ndarray, at: int, end: int) -> bool:
    if data[at] != ord("h") or at + 6 >= end or data[at + 1] != ord("t") or data[at + 3] != ord("p"):
        return False
    return data[at + 4] == ord(":") or data[at + 5] == ord(":")


@kernel
def _gap_flag(kind: int) -> int:
    if kind == chars.SPACE:
        return 0
    if kind == chars.COMMA:
        return AFTER_COMMA
    return AFTER_BREAK | (HASHTAG if kind == chars.HASH_SIGN else HANDLE if kind == chars.AT_SIGN else 0)


@kernel
def _opening_flags(kind: int) -> int:
    if kind == chars.UPPER:
        return CAPITALISED | ALL_CAPS
    if kind == chars.SYMBOL:
        return SYMBOL | AFTER_BREAK
    return UNSPACED if kind == chars.UNSPACED else NUMBER if kind == chars.DIGIT else 0
