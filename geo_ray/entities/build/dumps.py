"""Stream the articles and redirects of a Wikipedia dump."""

import re
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple
from xml.etree import ElementTree

import msgspec

from geo_ray.errors import UsageError
from geo_ray.posts.splits import DAMAGE, Split, decompressed

ARTICLES = 0  # a namespace


class Page(NamedTuple):
    title: str
    target: str | None = None  # of a redirect
    text: str = ""
    lat: float | None = None  # where the dump states it apart from the text
    lon: float | None = None


class _Redirect(msgspec.Struct):
    title: str
    namespace: int = ARTICLES


class _Coordinates(msgspec.Struct):
    coord: dict[str, float]
    primary: bool = True
    globe: str | None = "earth"


class _Document(msgspec.Struct):
    """A line of a CirrusSearch dump. Every other one only announces the next, and has no title."""

    title: str | None = None
    namespace: int = ARTICLES
    page_type: str | None = None
    source_text: str | None = None
    text: str | None = None
    redirect: list[_Redirect] | None = None
    coordinates: list[_Coordinates] | None = None


def _xml_pages(stream: IO[bytes]) -> Iterator[Page]:
    events = ElementTree.iterparse(stream, ("start", "end"))
    _, root = next(events)
    for event, page in events:
        if event == "end" and page.tag.rpartition("}")[2] == "page":
            if int(page.findtext("{*}ns", "0")) == ARTICLES:
                title, redirect = page.findtext("{*}title", ""), page.find("{*}redirect")
                revisions = [text.text or "" for text in page.iterfind("{*}revision/{*}text")] or [""]
                yield Page(title, text=revisions[-1]) if redirect is None else Page(title, redirect.get("title", ""))
            root.clear()


def _cirrus_pages(stream: IO[bytes]) -> Iterator[Page]:
    decoder, page = msgspec.json.Decoder(_Document), _Document()
    for number, line in enumerate(stream, 1):
        if line.isspace():
            continue
        try:
            page = decoder.decode(line.decode("utf-8-sig"))
        except (msgspec.DecodeError, UnicodeError) as error:
            raise ValueError(f"line {number:,}: {error}") from error
        if page.title and page.namespace == ARTICLES and page.page_type != "redirect":
            point = next((own.coord for own in page.coordinates or [] if own.primary and own.globe == "earth"), {})
            yield Page(page.title, None, page.source_text or page.text or "", point.get("lat"), point.get("lon"))
            yield from (Page(own.title, page.title) for own in page.redirect or [] if own.namespace == ARTICLES)
    if page.title is None:
        raise EOFError("the last page is missing")


# How each starts, and its reader.
DUMPS: dict[str, tuple[re.Pattern, Callable[[IO[bytes]], Iterator[Page]]]] = {
    "pages-articles": (re.compile(rb"\W*(xml[^>]*>\s*<)?mediawiki"), _xml_pages),
    "CirrusSearch": (re.compile(rb'\W*index"\s*:\s*\{|.*"(source_text|namespace)"\s*:'), _cirrus_pages),
}


def dump_kind(head: bytes) -> str | None:
    return next((kind for kind, (start, _) in DUMPS.items() if start.match(head)), None)


def pages_of(split: Split) -> Iterator[Page]:
    """Part of a dump would give wrong counts, so damage is an error."""
    pages = 0
    with decompressed(split.file) as stream:
        try:
            for page in DUMPS[split.format][1](stream):
                pages += 1
                yield page
        except (EOFError, ValueError, ElementTree.ParseError, *DAMAGE) as error:
            raise UsageError(
                f"{split.name} is cut short or damaged after {pages:,} pages ({error}). "
                "Nothing was built. Download it again, and check it against the dump's checksums."
            ) from error
