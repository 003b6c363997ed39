"""Gather every name of every place into one index."""

import numpy as np
import polars as pl

from geo_ray.arrays import offsets_of, rows_of
from geo_ray.places.build import sources
from geo_ray.places.build.states import bare_name
from geo_ray.places.tables import CODE, COUNTRY, MAIN, OTHER, RANKS, STATE, TOWN, VICINITY, Names
from geo_ray.text import tokens as text
from geo_ray.text.hashing import build_index, hash_names, hash_spans

# Words below the frequency lists' floor are all taken to be this common.
RARE = 2.5
PHRASE_RARITY = 1.5
LONGEST_NAME = 14
_VARIANTS = (
    (rf"^(.{{2,}}?)\s?[{RANKS}]$", "${1}", MAIN),
    (r"^(?:City of|Kota|Kabupaten|Amphoe|Greater) (.+)$|^(.+)[ -](?:City|[Ss]hi|ku|si)$", "${1}${2}", OTHER),
    (r"^Saint ", "St ", MAIN),
    (r"^St\.? ", "Saint ", MAIN),
    (r"^Fort ", "Ft ", MAIN),
    (r"^Mount ", "Mt ", MAIN),
)


def index_names(rows: pl.DataFrame, subdivisions: pl.DataFrame) -> Names:
    senses = _with_variants(_listed_names(rows, subdivisions))
    tokens = text.tokenise(senses["name"])
    owner, bounds = rows_of(tokens.rows), tokens.starts[tokens.rows]
    word_hashes = hash_spans(tokens.starts[:-1], tokens.starts[1:], tokens.letters)
    prefixes = pl.DataFrame({"sense": owner, "word": word_hashes, "flags": tokens.flags}).with_columns(
        key=hash_spans(bounds[owner], tokens.starts[1:], tokens.letters),
        goes_on=tokens.starts[1:] < bounds[owner + 1],
    )

    common = sources.common_words()
    common = common.with_columns(key=hash_names(common["word"])).group_by("key").agg(pl.max("zipf"))

    def zipf_of(column: str) -> pl.Expr:
        return pl.col(column).replace_strict(common["key"], common["zipf"], default=RARE)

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
    senses = senses.filter(
        pl.col("pauses") == 1, pl.col("letters") > 1, pl.col("words") <= LONGEST_NAME, ~pl.col("numeric")
    )
    as_phrase = pl.when(~pl.col("unspaced")).then(pl.col("rarest_word") - PHRASE_RARITY)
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
        senses.with_columns(division=rows["division"].gather(senses["place"]))
        .sort("use", "people")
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


def _listed_names(rows: pl.DataFrame, subdivisions: pl.DataFrame) -> pl.DataFrame:
    name, level = pl.col("name"), pl.col("level")

    def senses(table: pl.DataFrame, column: str, use: int | pl.Expr) -> pl.DataFrame:
        listed = table.with_columns(name=column).drop_nulls("name")
        return listed.select("name", pl.col("place", "people").cast(pl.Int64), use=use)

    # GeoNames adds a lower-case machine transliteration of each name in another script. Nobody types those.
    others = rows.explode("other_names").filter(~pl.col("other_names").str.contains(r"^[a-z][ -~]*$"))
    is_code = name.str.contains(r"^[A-Z.]{2,4}$")
    is_native = ~name.str.contains(r"\p{Latin}") | (level == COUNTRY)
    states = _with_bare_names(rows.filter(level == STATE))

    towns = rows.filter(level == TOWN).sort("people", "place", descending=True)
    counties = towns.drop_nulls("county").group_by("division", name="county").agg(pl.first("place"), pl.sum("people"))
    lesser = subdivisions.filter(pl.col("division").is_null()).select("names", "country", place="town")
    lesser = lesser.join(towns.select("country", "people", pl.col("place").cast(pl.Int64)), on=["place", "country"])
    return pl.concat(
        [
            senses(rows, "name", MAIN),
            senses(states, "bare", MAIN),
            senses(others, "other_names", pl.when(is_code).then(CODE).when(is_native).then(MAIN).otherwise(OTHER)),
            senses(rows.explode("codes").filter(pl.col("codes").str.contains("[A-Z]{2}")), "codes", CODE),
            senses(counties, "name", VICINITY),
            senses(_with_bare_names(counties), "bare", VICINITY),
            senses(lesser.explode("names"), "names", VICINITY),
        ]
    )


def _with_bare_names(areas: pl.DataFrame) -> pl.DataFrame:
    return areas.with_columns(bare=pl.Series([bare_name(name) for name in areas["name"]]))


def _with_variants(senses: pl.DataFrame) -> pl.DataFrame:
    name = pl.col("name")
    variants = [senses]
    for pattern, replacement, use in _VARIANTS:
        respelled = name.str.replace(pattern, replacement)
        variants.append(senses.filter(respelled != name).with_columns(respelled, pl.col("use").clip(use)))
    return pl.concat(variants)
