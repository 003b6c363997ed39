"""What a page's wikitext says: its links, its coordinates and the prefectures that it names."""

import re

import polars as pl

from geo_ray.entities.regions import ANY_PREFECTURE, prefectures_called

_LINK = r"\[\[(?<written>[^\[\]|\n]+)(?:\|(?<anchor>[^\[\]\n]*))?\]\]"
_UNSEEN = r"(?s)<!--.*?-->|<nowiki>.*?</nowiki>"
_FILE_OR_CATEGORY = r"(?i)\[\[(?:file|image|category|ファイル|画像|カテゴリ):[^\[\]]*\]\]"
_COORDINATES = r"(?i)\{\{\s*(?:coord|ウィキ座標[^|{}]*)\s*\|([^{}]*"
_IN_TITLE = r"display\s*=[^|{}]*title"
TEMPLATE_DEPTH, OPENING_CHARACTERS, LONGEST_SENTENCE = 6, 30_000, 300


def canonical(title: pl.Expr) -> pl.Expr:
    """As MediaWiki reads a link's target."""
    plain = title.str.replace(r"#.*", "").str.replace_all(r"[_\s]+", " ").str.strip_chars().str.strip_prefix(":")
    return plain.str.head(1).str.to_uppercase() + plain.str.slice(1)


def visible(wikitext: pl.Expr) -> pl.Expr:
    return wikitext.str.replace_all(_UNSEEN, "")


def links_in(pages: pl.DataFrame) -> pl.DataFrame:
    """In order: the `page` that each link is on, the `title` that it points to, and its `anchor`."""
    links = pages.select(page="title", link=pl.col("text").str.extract_all(_LINK)).explode("link").drop_nulls()
    parts = links.select("page", pl.col("link").str.extract_groups(_LINK)).unnest("link")
    anchor = pl.coalesce(pl.col("anchor").replace("", None), pl.col("written").str.replace_all("_", " "))
    anchor = anchor.str.replace_all("'{2,}", "").str.strip_chars()
    return parts.select("page", title=canonical(pl.col("written")), anchor=anchor)


def prefectures_in(pages: pl.DataFrame) -> pl.DataFrame:
    """The `first` in the main text, or else anywhere, and all in the `opening` sentence, which says what a thing is."""
    prose = pl.col("text").str.head(OPENING_CHARACTERS).str.replace_all(r"(?s)<ref[^>]*/>|<ref.*?</ref>", "")
    for _ in range(TEMPLATE_DEPTH):
        prose = prose.str.replace_all(r"\{\{[^{}]*\}\}", "")
    prose = prose.str.replace_all(_FILE_OR_CATEGORY, "").str.replace_all(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]", "$1")
    pages = pages.with_columns(prose=prose.str.replace_all(_FILE_OR_CATEGORY, "").str.strip_chars())
    opening = pl.col("prose").str.head(LONGEST_SENTENCE).str.extract(r"^[^。]*", 0).str.extract_all(ANY_PREFECTURE)
    return pages.select(
        first=prefectures_called(pl.coalesce(pl.col("prose", "text").str.extract(ANY_PREFECTURE, 0))),
        opening=opening.list.eval(prefectures_called(pl.element())).list.unique(),
    )


def points_in(pages: pl.DataFrame) -> pl.DataFrame:
    """The `lat` and `lon` of each page's own subject: those in its title, or else before its first heading."""
    lead = pl.col("text").str.replace(r"(?s)\n==.*", "")

    def in_infobox(axis: str, sign: str, negative: str) -> pl.Expr:
        parts = (lead.str.extract(rf"\|\s*{axis}{unit}\s*=\s*(-?[\d.]+)") for unit in "度分秒")
        side = pl.coalesce(lead.str.extract(rf"及び{negative}\(.{axis[0]}\)\s*=\s*([{sign}{negative}])"), pl.lit(sign))
        return pl.concat_str(*parts, side, separator="|", ignore_nulls=True)

    written = pl.coalesce(
        pl.col("text").str.extract(_COORDINATES + _IN_TITLE + r"[^{}]*)"),
        lead.str.extract(_COORDINATES + ")"),
        pl.when(lead.str.contains("緯度度")).then(in_infobox("緯度", "N", "S") + "|" + in_infobox("経度", "E", "W")),
    )
    points = [_point(own) if own else (None, None) for own in pages.select(written).to_series()]
    return pl.DataFrame(points, {"lat": pl.Float64, "lon": pl.Float64}, orient="row")


_NUMBER = r"-?\d+(?:\.\d*)?"
_DEGREES = rf"({_NUMBER})\|(?:({_NUMBER})?\|)?(?:({_NUMBER})?\|)?"
_SEXAGESIMAL = re.compile(rf"{_DEGREES}([NS])\|{_DEGREES}([EW])")
_DECIMAL = re.compile(rf"({_NUMBER})\|({_NUMBER})(?:\|(?![-\d|NS])|$)")


def _point(arguments: str) -> tuple[float | None, float | None]:
    """From `35|41|22|N|139|41|30|E|…` or `35.69|139.69|…`."""
    arguments = re.sub(r"\s", "", arguments).upper()
    if match := _SEXAGESIMAL.match(arguments):
        lat, lon = (
            sum(float(part or 0) / 60**power for power, part in enumerate(parts)) * (-1 if side in "SW" else 1)
            for *parts, side in (match.groups()[:4], match.groups()[4:])
        )
    elif match := _DECIMAL.match(arguments):
        lat, lon = map(float, match.groups())
    is_on_earth = match and abs(lat) <= 90 and abs(lon) <= 180 and not re.search("GLOBE:(?!EARTH)", arguments)
    return (lat, lon) if is_on_earth else (None, None)
