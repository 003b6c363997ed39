"""Index names, so that `find_mentions` can look for them."""

import numpy as np
import polars as pl

from geo_ray.arrays import offsets_of, rows_of
from geo_ray.places.tables import CODE, MAIN, VICINITY, Names
from geo_ray.text import tokens as text
from geo_ray.text.hashing import build_index, hash_spans
from geo_ray.text.words import word_frequencies

# Words below the frequency lists' floor are all taken to be this common.
RARE = 2.5
PHRASE_RARITY = 1.5
# So common that in prose a code counts only as a hashtag.
NUMBER = 5.0
LONGEST_NAME = 14


def index_senses(senses: pl.DataFrame) -> Names:
    """`senses` has a `name`, the `place` that it can mean, and that one's `people`, `use` and `division`."""
    tokens = text.tokenise(senses["name"])
    owner, bounds = rows_of(tokens.rows), tokens.starts[tokens.rows]
    word_hashes = hash_spans(tokens.starts[:-1], tokens.starts[1:], tokens.letters)
    prefixes = pl.DataFrame({"sense": owner, "word": word_hashes, "flags": tokens.flags}).with_columns(
        key=hash_spans(bounds[owner], tokens.starts[1:], tokens.letters),
        goes_on=tokens.starts[1:] < bounds[owner + 1],
    )

    words, _, zipf = word_frequencies()

    def zipf_of(column: str) -> pl.Expr:
        return pl.col(column).replace_strict(pl.Series(words), pl.Series(zipf), default=RARE)

    flags = pl.col("flags")
    shapes = (
        prefixes.with_columns(word_zipf=zipf_of("word"))
        .group_by("sense")
        .agg(
            pl.last("key"),
            words=pl.len(),
            pauses=(flags & text.AFTER_PAUSE > 0).sum(),
            unspaced=(flags & text.UNSPACED > 0).any(),
            numeric=(flags & text.NUMBER > 0).all(),
            rarest_word=pl.min("word_zipf"),
        )
    )
    senses = senses.with_columns(sense=np.arange(len(senses)), letters=np.diff(bounds)).join(shapes, on="sense")
    is_name = ~pl.col("numeric") | pl.col("use").is_in([CODE, VICINITY]) & (pl.col("words") == 1)
    senses = senses.filter(pl.col("pauses") == 1, pl.col("letters") > 1, pl.col("words") <= LONGEST_NAME, is_name)
    as_phrase = pl.when("numeric").then(NUMBER).when(~pl.col("unspaced")).then(pl.col("rarest_word") - PHRASE_RARITY)
    spellings = senses.group_by("key").agg(pl.max("words", "people"), as_phrase=as_phrase.min())
    names = (
        prefixes.join(senses, on="sense", how="semi")
        .group_by("key")
        .agg(pl.col("goes_on").any())
        .join(spellings, on="key", how="left")
        .select(
            "key",
            "goes_on",
            "people",
            pl.col("words").fill_null(0),
            zipf=pl.max_horizontal(zipf_of("key"), "as_phrase"),
        )
        .sort("key")
        .with_row_index("row")
    )
    senses = (
        senses.sort("use", "people")
        .unique(["key", "place"], keep="first")
        # A county adds nothing to the town that it is named after.
        .filter((pl.col("use") != VICINITY) | ~(pl.col("use") == MAIN).any().over("key", "division"))
        .join(names["key", "row"], on="key")
        .sort("row", -pl.col("people"), "place")
    )
    return Names(
        lookup=build_index(names["key"].to_numpy()),
        senses=offsets_of(senses["row"].to_numpy(), len(names)).astype(np.int32),
        words=names["words"].to_numpy().astype(np.int8),
        goes_on=names["goes_on"].to_numpy(),
        commonness=names["zipf"].to_numpy().astype(np.float32),
        distinctness=(names["people"].log10() - names["zipf"]).to_numpy().astype(np.float32),
        place=senses["place"].to_numpy().astype(np.int32),
        use=senses["use"].to_numpy().astype(np.int8),
        people=senses["people"].to_numpy().astype(np.float32),
    )
