"""Entities from tables of places. These have no links, so a place's kind and size rank it."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import polars as pl

from geo_ray.arrays import rows_of
from geo_ray.config import InputConfig
from geo_ray.entities.build.listing import Listing
from geo_ray.entities.knowledge_base import AREA
from geo_ray.entities.regions import region_names, states_at
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.lookup import places_named, towns_called
from geo_ray.places.regions.prefectures import prefecture_areas, prefecture_states
from geo_ray.posts.geotags import is_on_map
from geo_ray.posts.schema import KEPT
from geo_ray.posts.side_table import plain_spaces, read_side_table, refuse_rows
from geo_ray.text.tokens import tokenise_with_origins
from geo_ray.text.words import join_words

SETTLEMENTS = "municipality", "city", "town", "village", "ward"
# For a row that gives no size. One that is named after the town that it lies in gets a share of that town's.
SIZES, OTHER_SIZE, NAMESAKE_SHARE = {**dict.fromkeys(SETTLEMENTS, 20_000), "station": 3000, "mountain": 3000}, 1000, 0.1
# A word of a name, as 小泉 is of 陸前小泉, hints at its place, unless names in many regions have it.
WORD_SHARE, LARGEST_FOR_WORDS, MOST_REGIONS_OF_WORD = 0.2, 3000, 6
_JAPANESE = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
# How posts shorten or extend a name: for which kinds, the pattern, its replacement, and how much less it then says.
_VARIANTS = (
    (None, r"\s*[（(<＜〈][^（(<＜〈]*[）)>＞〉]$", "", 1),
    (None, rf"^({_JAPANESE}{{3,}})\s.*", "$1", 1),
    (["station"], r"^(.*[\p{Han}\p{Hiragana}\p{Katakana}ー&&[^駅]])$", "${1}駅", 1),
    (["station"], r"^(.{2,})駅$", "$1", 1),
    (SETTLEMENTS, r"^.{1,5}[市郡](.+[区町村])$", "$1", 1),
    (SETTLEMENTS, r"^(.{2,})[市区町村]$", "$1", 0.5),
)


class _PlaceTable(InputConfig):
    synonyms: ClassVar = {
        **InputConfig.synonyms,
        **dict.fromkeys(["admin1", "state", "prefecture"], "region"),
        **dict.fromkeys(["title", "name"], KEPT + "name"),
        **dict.fromkeys(["type", "kind"], KEPT + "kind"),
        **dict.fromkeys(["population", "size"], KEPT + "size"),
        "aliases": KEPT + "aliases",
    }
    needs: ClassVar = {KEPT + "name"}
    lack: ClassVar = (
        "is no Wikipedia dump, and has no `name` column. {has} "
        "A table of places needs `name`, and `prefecture` or `lat` and `lon`."
    )


def read_places(paths: Sequence[str], encoding: str, taken: pl.Series) -> Listing:
    """Rows that agree in name, kind and point are one entity. No title is among those `taken`."""
    rows = pl.concat(read_side_table(path, _PlaceTable(encoding=encoding), "a place", "places") for path in paths)
    refuse_rows(rows.filter(pl.col("name").is_null()), "the place has no `name`")
    size = (
        pl.col("size").str.replace_all(r"[\s,.'](\d{3})\b", "$1").str.replace(",", ".").cast(pl.Float64, strict=False)
    )
    is_size = (size.is_finite() & (size >= 0)).fill_null(False)
    refuse_rows(rows.filter(pl.col("size").is_not_null() & ~is_size), "the `size` is not a number of people")
    has_point = is_on_map(pl.col("lat"), pl.col("lon"))
    refuse_rows(rows.filter(~has_point, pl.col("lat") != 0), "`lat` and `lon` are not a point on the map")
    rows = rows.with_columns(
        plain_spaces(pl.col("name")),
        pl.when(has_point).then(pl.col("lat", "lon")),
        pl.col("kind").str.to_lowercase().fill_null("place"),
        size=size,
    )
    rows = _with_regions(rows).with_columns(pl.col("kind").replace(["prefecture", "state", "region"], AREA))
    places = rows.group_by("name", "kind", "lat", "lon", maintain_order=True).agg(
        pl.col("touches").explode().drop_nulls().unique(maintain_order=True),
        pl.max("size"),
        pl.col("aliases").str.join("|"),
    )
    places = _with_titles(_with_sizes(places).with_columns(state=pl.col("touches").list.first()), taken)
    return Listing.of(places, _mentions(places))


def _with_regions(rows: pl.DataFrame) -> pl.DataFrame:
    """A stated prefecture is more exact than our outlines. Elsewhere a name may be ambiguous, so the point leads."""
    cells = pl.col("region").str.replace_all(r"\s*[;|/・、／]\s*", "|").str.split("|")
    names = rows.select(cells.explode().drop_nulls().unique()).to_series().to_list()
    area, place = prefecture_areas().called(names), places_named(names)

    def stated(states: np.ndarray) -> pl.Expr:
        known = {name: state for name, state in zip(names, states.tolist(), strict=True) if state >= 0}
        return cells.list.eval(pl.element().replace_strict(known, default=None, return_dtype=pl.Int64))

    choices = (
        stated(np.where(area >= 0, prefecture_states()[area], -1)),
        pl.concat_list(pl.lit(states_at(rows["lat"], rows["lon"]))),
        stated(np.where(place >= 0, gazetteer().places.state[place], -1)),
    )
    found = (own.list.drop_nulls() for own in choices)
    rows = rows.with_columns(touches=pl.coalesce(pl.when(own.list.len() > 0).then(own) for own in found))
    refuse_rows(
        rows.filter(pl.col("touches").is_null(), pl.col("lat").is_null()),
        "the place has no `lat` and `lon` on the map, and no `prefecture` or `region` that is known",
    )
    return rows


def _with_sizes(places: pl.DataFrame) -> pl.DataFrame:
    town = towns_called(places["name"], places["lat"].to_numpy(), places["lon"].to_numpy())
    people = pl.lit(pl.Series(gazetteer().places.people[town] * (town >= 0), dtype=pl.Float64))
    share = pl.when(pl.col("kind").is_in(SETTLEMENTS)).then(1).otherwise(NAMESAKE_SHARE)
    guess = pl.max_horizontal(pl.col("kind").replace_strict(SIZES, default=OTHER_SIZE), people * share)
    return places.with_columns(pl.coalesce("size", guess).clip(1))


def _with_titles(places: pl.DataFrame, taken: pl.Series) -> pl.DataFrame:
    """府中, or where that is not enough 府中 (東京都), then with its kind, then with a number."""
    places = places.with_columns(region=region_names(places["state"]).fill_null(""), title="name")
    number = pl.int_range(1, pl.len() + 1).over("title")
    for parts in ["region"], ["region", "kind"], ["region", "kind", number]:
        clashes = pl.col("title").is_duplicated() | pl.col("title").is_in(taken.implode())
        longer = pl.format("{} ({})", "name", pl.concat_str(parts, separator=", "))
        places = places.with_columns(title=pl.when(clashes).then(longer).otherwise("title"))
    return places


def _mentions(places: pl.DataFrame) -> pl.DataFrame:
    listed = pl.concat_list(pl.col("name").str.split("／"), pl.col("aliases").str.split("|"))
    names = places.select("title", "kind", "size", "state", mention=listed).explode("mention")
    mention = pl.col("mention")
    names = names.with_columns(mention.str.strip_chars())
    for kinds, pattern, replacement, share in _VARIANTS:
        own = names.filter(mention.str.contains(pattern), pl.col("kind").is_in(kinds) if kinds else True)
        names = pl.concat([names, own.with_columns(mention.str.replace(pattern, replacement), pl.col("size") * share)])
    names = names.filter(mention != "")
    names = pl.concat([names, _words_of(names)]).group_by("title", "mention", maintain_order=True).agg(pl.max("size"))
    return names.with_columns(links=None)


def _words_of(names: pl.DataFrame) -> pl.DataFrame:
    letters, origins = tokenise_with_origins(names["mention"])
    words, mention = join_words(letters), pl.col("mention")
    start, end = origins[words.starts[:-1], 0], origins[words.starts[1:] - 1, 1]
    parts = names[rows_of(words.rows)].with_columns(
        mention.cast(pl.Binary).bin.slice(pl.Series(start), pl.Series(end - start)).cast(pl.String),
        pl.col("size").clip(0, LARGEST_FOR_WORDS) * WORD_SHARE,
    )
    is_local = pl.col("state").n_unique().over("mention") <= MOST_REGIONS_OF_WORD
    return parts.filter(mention.str.contains(f"^{_JAPANESE}{{2,}}$")).filter(is_local)
