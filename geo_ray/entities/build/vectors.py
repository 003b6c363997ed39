"""Entity vectors: read from word2vec files such as Tohoku University's, or trained on the sources."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from geo_ray.entities.build.wikitext import canonical
from geo_ray.errors import UsageError
from geo_ray.posts.splits import DAMAGE
from geo_ray.shards import Block
from geo_ray.skip_gram import skip_gram
from geo_ray.storage import Location

WIDTH, WINDOW = 100, 5
# A small source is read many times over, so that an entity that it names once learns something.
TOKENS_TO_READ, LEAST_EPOCHS, MOST_EPOCHS = 3_000_000, 3, 50
# Up to this many entities one thread trains them, so that two builds are the same.
REPEATABLE_ENTITIES = 100_000


def read_vectors(path: str, titles: pl.Series) -> np.ndarray:
    """A title is `[Title]`, `##Title##` or bare, in a text file or, with .bin in its name, a binary one."""
    from gensim.models import KeyedVectors

    file = Location.of(path)
    try:
        with file.on_this_disk() as local:
            read = KeyedVectors.load_word2vec_format(local, binary=".bin" in file.name)
    except (EOFError, ValueError, *DAMAGE) as error:
        raise UsageError(
            f"Cannot read the vectors in {path} ({error}). It must be a whole word2vec file: text, or binary with "
            ".bin in its name."
        ) from error
    marked = pl.col("key").str.extract_groups(r"^\[(.+)\]$|^##(.+)##$").struct.unnest()
    keys = pl.DataFrame({"key": read.index_to_key}).with_row_index().with_columns(marked)
    keys = keys.select("index", is_bare=pl.coalesce("1", "2").is_null(), title=canonical(pl.coalesce("1", "2", "key")))
    keys = keys.sort("is_bare", "index").unique("title", keep="first")
    row = titles.replace_strict(keys["title"], keys["index"], default=-1, return_dtype=pl.Int64).to_numpy()
    if (row < 0).all():
        raise UsageError(f"{path} has a vector for none of the entities. Leave out --vectors to train them.")
    return read.vectors[row] * (row >= 0)[:, None]


@dataclass(frozen=True)
class _Sentences:
    """Kept as arrays, which take a tenth of the memory that lists would."""

    arrays: list[np.ndarray]

    def __iter__(self) -> Iterator[list[int]]:
        return (array.tolist() for array in self.arrays)


def _linked_from(pages: Sequence[Block], tokens: dict[str, int]) -> list[np.ndarray]:
    """Each page's links, with its own entity always in sight."""
    sentences = {}
    for block in pages:
        for title, linked in block().select("title", "linked").iter_rows():
            known = np.array([tokens[name] for name in linked or () if name in tokens], np.int32)
            sentences[title] = np.insert(known, np.arange(0, len(known), WINDOW), tokens[title])
    return [sentences[title] for title in sorted(sentences)]


def train_vectors(pages: Sequence[Block], spellings: pl.DataFrame, titles: pl.Series, rows: pl.DataFrame) -> np.ndarray:
    """`rows` has the `title`, `kind` and `regions` of the entities that are on no page."""
    tokens = {title: token for token, title in enumerate(titles)}
    tokens |= {written: tokens[title] for written, title in spellings.iter_rows()}
    kinds = {kind: token for token, kind in enumerate(rows["kind"].unique().sort(), len(titles))}
    listed = [
        [tokens[title], kinds[kind], *(tokens[own["region"]] for own in regions)]
        for title, kind, regions in rows.select("title", "kind", "regions").iter_rows()
    ]
    sentences = _Sentences([*_linked_from(pages, tokens), *map(np.array, listed)])
    epochs = min(max(TOKENS_TO_READ // (sum(map(len, sentences.arrays)) + 1), LEAST_EPOCHS), MOST_EPOCHS)
    workers = 1 if len(titles) <= REPEATABLE_ENTITIES else pl.thread_pool_size()
    settings = {"window": WINDOW, "epochs": epochs, "sample": 0, "workers": workers}
    return skip_gram(sentences, len(titles) + len(kinds), WIDTH, **settings)[: len(titles)]
