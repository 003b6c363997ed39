"""How common words are, and where they end in Japanese, which does not mark it."""

import functools
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl

from geo_ray.arrays import kernel
from geo_ray.cache import cached_folder, map_array
from geo_ray.text.hashing import SEED, build_index, extend, find, hash_names
from geo_ray.text.tokens import UNSPACED, Tokens

# The languages that most posts are written in.
LANGUAGES = (
    "en", "es", "pt", "ja", "ar", "id", "ms", "fil", "tr", "fr", "ko", "th", "ru", "de", "it", "nl", "pl",
    "hi", "ur", "fa", "zh", "sv", "ca", "el", "uk", "he", "vi", "fi", "da", "nb", "cs", "hu", "ro",
)  # fmt: skip
# On the Zipf scale, the frequency of a word that is all there is.
CERTAIN = 9
LONGEST_WORD, UNKNOWN_LETTER = 8, 1.0
# These close the name before them, even where they also open a word: 広島県|内, 渋谷駅|前.
_CLOSERS = tuple(map(ord, "都府県市区町村駅"))


@functools.cache
def word_frequencies(
    languages: Sequence[str] = LANGUAGES, size: str = "small", with_starts: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The words' hashes, an index of those, and each word's highest frequency on the Zipf scale."""

    def build(folder: Path) -> None:
        import wordfreq

        words = pl.concat(
            pl.DataFrame({"word": wordfreq.get_frequency_list(language, size)})
            .select("word", zipf=CERTAIN - pl.int_range(pl.len()) / 100)
            .explode("word")
            for language in languages
            if language in wordfreq.available_languages(size)
        ).drop_nulls()
        # The start of a word is listed too, as never being used, so that a search knows when to stop.
        starts = (words.select(pl.col("word").str.head(n), zipf=-np.inf) for n in range(1, LONGEST_WORD * with_starts))
        words = pl.concat([words, *starts])
        keys, zipf = words.group_by(key=pl.Series(hash_names(words["word"]))).agg(pl.max("zipf")).sort("key")
        for number, array in enumerate((keys.to_numpy(), build_index(keys.to_numpy()), zipf.to_numpy())):
            np.save(folder / f"{number}.npy", array)

    code = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    folder = cached_folder("words", [*code, repr((languages, size, with_starts, version("wordfreq"))).encode()], build)
    return map_array(folder / "0.npy"), map_array(folder / "1.npy"), map_array(folder / "2.npy")


def join_words(tokens: Tokens) -> Tokens:
    """Join Japanese letters into the likeliest words, so that no name is found across two: 大|津波, not 大津|波."""
    _, index, zipf = word_frequencies(("ja",), "large", with_starts=True)
    return Tokens(*_joined(tokens, _word_starts(tokens, index, zipf)))


@kernel
def _joined(tokens: Tokens, is_start: np.ndarray) -> tuple:
    token_rows, token_starts, token_flags, letters = tokens
    rows, starts, flags = np.zeros_like(token_rows), np.empty_like(token_starts), np.empty_like(token_flags)
    count = 0
    for row in range(len(rows) - 1):
        for token in range(token_rows[row], token_rows[row + 1]):
            starts[count], flags[count] = token_starts[token], token_flags[token]
            count += is_start[token]
        rows[row + 1] = count
    starts[count] = token_starts[-1]
    return rows, starts[: count + 1], flags[:count], letters


@kernel
def _word_starts(tokens: Tokens, index: np.ndarray, zipf: np.ndarray) -> np.ndarray:
    _, starts, flags, letters = tokens
    is_start = np.ones(len(flags), np.bool_)
    cost, word_start = np.empty(len(flags) + 1), np.empty(len(flags) + 1, np.int64)
    end = 0
    while end < len(flags):
        # A string's first token follows a break, so no run crosses two strings.
        first, end = end, end + 1
        while end < len(flags) and flags[first] & UNSPACED and flags[end] == UNSPACED:
            end += 1
        if end - first == 1:
            continue
        cost[first], cost[first + 1 : end + 1] = 0, np.inf
        for start in range(first, end):
            state = SEED
            for stop in range(start + 1, min(start + LONGEST_WORD, end) + 1):
                state = extend(state, letters[starts[stop - 1]])
                word = find(index, state)
                common = zipf[word] if word >= 0 else -np.inf
                total = cost[start] + CERTAIN - (UNKNOWN_LETTER if stop == start + 1 and common < 0 else common)
                if total < cost[stop]:
                    cost[stop], word_start[stop] = total, start
                if word < 0:
                    break
        stop = end
        while stop - first > 1:
            start = word_start[stop]
            is_start[start + 1 + (start > first and letters[starts[start]] in _CLOSERS) : stop] = False
            stop = start
    return is_start
