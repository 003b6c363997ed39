"""Gather every name of every place into one index."""

import polars as pl

from geo_ray.places.build.postal import code_names
from geo_ray.places.build.states import bare_name
from geo_ray.places.name_index import index_senses
from geo_ray.places.tables import CODE, COUNTRY, MAIN, OTHER, RANKS, STATE, TOWN, VICINITY, Names

_VARIANTS = (
    (rf"^(.{{2,}}?)\s?[{RANKS}]$", "${1}", MAIN),
    (r"^(?:City of|Kota|Kabupaten|Amphoe|Greater) (.+)$|^(.+)[ -](?:City|[Ss]hi|ku|si)$", "${1}${2}", OTHER),
    (r"^Saint ", "St ", MAIN),
    (r"^St\.? ", "Saint ", MAIN),
    (r"^Fort ", "Ft ", MAIN),
    (r"^Mount ", "Mt ", MAIN),
)


def index_names(rows: pl.DataFrame, subdivisions: pl.DataFrame) -> Names:
    listed = _with_variants(_listed_names(rows, subdivisions))
    senses = pl.concat([listed, code_names(rows)], how="vertical_relaxed")
    return index_senses(senses.with_columns(division=rows["division"].gather(senses["place"])))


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
