"""`kb build`: Wikipedia dumps and tables of places in, a knowledge base's folder out."""

import functools
from collections.abc import Sequence
from contextlib import nullcontext

from geo_ray.config import Config
from geo_ray.entities.build.anchors import count_anchors
from geo_ray.entities.build.assembly import assemble, with_vectors
from geo_ray.entities.build.dumps import dump_kind
from geo_ray.entities.build.listing import NOTHING
from geo_ray.entities.build.pages import read_dump
from geo_ray.entities.build.place_tables import read_places
from geo_ray.entities.build.shinra import read_classes
from geo_ray.entities.build.vectors import read_vectors, train_vectors
from geo_ray.entities.knowledge_base import FORMAT, FORMAT_VERSION, KB_FILES, MANIFEST, KnowledgeBase, kb_files
from geo_ray.errors import UsageError
from geo_ray.pipelines.engine import read_corpus
from geo_ray.pipelines.out_folder import OutFolder
from geo_ray.places.regions.prefectures import prefecture_areas
from geo_ray.posts.archive import COMPRESSION_RATIO, Archive, peek
from geo_ray.posts.files import list_files
from geo_ray.posts.splits import Split
from geo_ray.posts.tally import Tallies
from geo_ray.progress import progress
from geo_ray.shards import LocalShards
from geo_ray.storage import Location

BYTES_PER_LINK = 300


def build_kb(
    sources: Sequence[str],
    out: str,
    config: Config,
    classes: str | None = None,
    vectors: str | None = None,
    replace: bool = False,
) -> KnowledgeBase:
    folder = OutFolder(Location.of(out), MANIFEST, FORMAT, FORMAT_VERSION, "|".join(KB_FILES))
    with folder.drafting() as lock:
        if not replace:
            folder.refuse_any()
        kb = _build(sources, folder.location, config, classes, vectors)
        lock.check()
        folder.publish(kb_files(kb), Tallies([]))
    return kb


def _build(
    sources: Sequence[str], out: Location, config: Config, classes: str | None, vectors: str | None
) -> KnowledgeBase:
    dumps, links, tables = _sort_sources(sources, out)
    if vectors and not Location.of(vectors).exists():
        raise UsageError(f"There is no file at {vectors}.")
    if classes and not dumps:
        raise UsageError("--classes is for the pages of a Wikipedia dump, and no source is one.")
    prefecture_areas()
    places_beside = functools.partial(read_places, tables, config.input.encoding) if tables else lambda taken: NOTHING
    # A bad table fails now, rather than after an hour of reading.
    places = places_beside(NOTHING.entities["title"])
    archive = Archive(dumps, links, functools.partial(read_dump, read_classes(classes) if classes else None))
    reading = (
        read_corpus(archive, config.input, config.runtime) if dumps else nullcontext((LocalShards([]), Tallies([])))
    )

    with reading as (rows, tallies):
        listing, pages, spellings = count_anchors(rows)
        places = places_beside(listing.entities["title"]) if dumps else places
        if listing.entities.is_empty() and places.entities.is_empty():
            raise UsageError("No page of the dump has coordinates or names a prefecture, so there is no entity.")
        kb = assemble(listing | places)
        titles, listed = kb.entities["title"], kb.entities.join(places.entities, "title", "semi", maintain_order="left")
        with progress("Reading entity vectors" if vectors else "Training entity vectors"):
            if vectors:
                found = read_vectors(vectors, titles)
            else:
                found = pages.in_one_worker(lambda blocks: train_vectors(blocks, spellings, titles, listed))
    return with_vectors(kb, found, tallies.total("lines"))


def _sort_sources(sources: Sequence[str], out: Location) -> tuple[list[Split], int, list[str]]:
    """The dumps, about how many links they hold, and the tables."""
    dumps, links, tables = [], 0, []
    files = {file.location: file.size for file in list_files(sources, out) if file.size}
    for file, size in files.items():
        head, is_compressed, is_whole = peek(file)
        # Where too little is left to tell by, any reader of dumps reports the damage.
        if kind := dump_kind(head) or (None if is_whole else "CirrusSearch"):
            dumps.append(Split(file, str(file), kind))
            links += size * (COMPRESSION_RATIO if is_compressed else 1) // BYTES_PER_LINK
        else:
            tables.append(str(file))
    if not files:
        raise UsageError(f"There is nothing to read in {', '.join(sources)}.")
    return dumps, links, tables
