"""A transformer's input: the post and the profile location as a sentence pair, with entities inserted."""

import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from geo_ray.arrays import Ragged
from geo_ray.config import END, KEYS, MENTION, START, VECTOR
from geo_ray.features.entity_tokens import Insert, entity_width, inserts_of
from geo_ray.features.reading import Reading
from geo_ray.posts.schema import BETWEEN_POSTS
from geo_ray.text.hashing import hash_spans

Ids = list[int]
# MeCab, behind the Japanese tokenizers, serves one thread at a time.
_ONE_THREAD = threading.Lock()


class _Template(NamedTuple):
    """The tokens that a tokenizer puts around sentences."""

    before: Ids
    after_one: Ids
    between: Ids
    after_two: Ids
    first_type_ends: int | None  # how far into `between`; None where it has no types


class SentencePairs:
    def __init__(self, load_tokenizer: Callable[[], Any], max_length: int) -> None:
        self._load_tokenizer, self._max_length = load_tokenizer, max_length

    def __call__(self, reading: Reading) -> dict[str, Ragged | np.ndarray]:
        linker, width = reading.linker, entity_width(reading.linker)
        texts = reading.field("text").fill_null("").str.replace_all(BETWEEN_POSTS, " ", literal=True).to_list()
        inserts: list[list[Insert]] = [[] for _ in texts]
        if linker and width is not None:
            inserts = inserts_of(reading.links.mentions, linker, len(texts))
        infuses = bool(linker and linker.config.position == "infuse")
        parts = [_split(text, own) if infuses else [text] for text, own in zip(texts, inserts, strict=True)]
        locations = reading.field("user_location").fill_null("").to_list()
        ids = self._ids([*chain(*parts), *locations, *(name for own in chain(*inserts) for name in own.regions)])

        tokens, types, vectors = [], [], []
        for own_parts, own, location in zip(parts, inserts, locations, strict=True):
            entities = [[token for name in one.regions for token in ids[name]] or [VECTOR] for one in own]
            row, first = self._arrange([ids[part] for part in own_parts], entities, ids[location], infuses)
            tokens.append(row)
            types.append([0] * first + [1] * (len(row) - first))
            vectors.append(np.concatenate([[], *(one.vector for one in own[: row.count(VECTOR)])]))
        flat = _ragged(tokens, np.int32)
        keys = hash_spans(flat.offsets[:-1], flat.offsets[1:], flat.values).view(np.int64)
        return {"tokens": flat, "types": _ragged(types, np.int8), "vectors": _ragged(vectors, np.float32), KEYS: keys}

    def _arrange(self, parts: list[Ids], entities: list[Ids], location: Ids, infuses: bool) -> tuple[Ids, int]:
        """All tokens, and how many are of the first type. Only the post is cut, unless the rest alone is too long."""
        form = self._template
        location = location[: self._longest - len(form.before + form.between + form.after_two)]
        ending = form.between + location + form.after_two if location else form.after_one
        room = self._longest - len(form.before + ending)
        # What comes after each part of the post.
        inserted: list[Ids] = [[] for _ in parts]
        for number, entity in enumerate(entities):
            marked = [START, *entity, END] if infuses else entity if number else [START, *entity]
            if len(marked) + infuses > room:
                break
            room -= len(marked) + infuses
            if infuses:
                inserted[2 * number], inserted[2 * number + 1] = [MENTION], marked
            else:
                inserted[0] += marked
        first = list(form.before)
        for part, following in zip(parts, inserted, strict=True):
            first += part[:room] + following
            room -= len(part[:room])
        is_pair = location and form.first_type_ends is not None
        return first + ending, len(first) + (form.first_type_ends or 0 if is_pair else len(ending))

    def _ids(self, texts: list[str]) -> dict[str, Ids]:
        """Each part is tokenised by itself, as the parts between added tokens are, so no offsets are needed."""
        distinct = [text for text in dict.fromkeys(texts) if text.strip()]
        with _ONE_THREAD:
            found = self._tokenizer(distinct, add_special_tokens=False, verbose=False)["input_ids"] if distinct else []
        return {**{text: [] for text in texts}, **dict(zip(distinct, found, strict=True))}

    @functools.cached_property
    def _tokenizer(self) -> Any:
        return self._load_tokenizer()

    @property
    def _longest(self) -> int:
        return min(self._max_length, self._tokenizer.model_max_length)

    @functools.cached_property
    def _template(self) -> _Template:
        asked = {"return_special_tokens_mask": True, "return_token_type_ids": True}
        with _ONE_THREAD:
            one, two = (self._tokenizer(*texts, **asked) for texts in (["a"], ["a", "a"]))
        (before, after_one), (_, between, after_two) = _around_words(one), _around_words(two)
        types = two["token_type_ids"]
        first_sentence = len(one["input_ids"]) - len(after_one)
        return _Template(before, after_one, between, after_two, types.index(1) - first_sentence if 1 in types else None)

    def __getstate__(self) -> dict[str, Any]:
        return {"_load_tokenizer": self._load_tokenizer, "_max_length": self._max_length}


def _around_words(encoding: Mapping[str, Ids]) -> list[Ids]:
    runs: list[Ids] = [[]]
    marked = zip(encoding["special_tokens_mask"], encoding["input_ids"], strict=True)
    for is_special, run in groupby(marked, key=lambda pair: pair[0]):
        if is_special:
            runs[-1] += [token for _, token in run]
        else:
            runs.append([])
    return runs


def _split(text: str, inserts: list[Insert]) -> list[str]:
    """Before the first mention, that mention, and so on. A mention takes the space before it, which BPE needs."""
    data = text.encode()
    cuts = [cut for own in inserts for cut in (own.start - (data[own.start - 1 : own.start] == b" "), own.end)]
    return [data[start:end].decode() for start, end in pairwise([0, *cuts, len(data)])]


def _ragged(rows: Sequence[Any], kind: type) -> Ragged:
    return Ragged(np.cumsum([0, *map(len, rows)]), np.concatenate([[], *rows]).astype(kind))
