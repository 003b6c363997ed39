"""`report`: a page of what `locate` wrote. And where any page may be written."""

from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any

import polars as pl

from geo_ray import saved_model
from geo_ray.config import RegionsConfig
from geo_ray.errors import UsageError
from geo_ray.pages.located import counts_in, located_page, merged
from geo_ray.pages.page import GENERATOR
from geo_ray.pipelines.nightly.output import MANIFEST, Output
from geo_ray.pipelines.nightly.part_formats import read_part
from geo_ray.pipelines.out_folder import SUCCESS
from geo_ray.places.regions.schemes import scheme_areas
from geo_ray.progress import log, progress
from geo_ray.shards import in_threads
from geo_ray.storage import UNREADABLE, Location

if TYPE_CHECKING:
    from geo_ray.places.regions.areas import Areas

PARTS_AT_ONCE = 16


def page_file(out: str) -> Location:
    """Only an earlier page is ever replaced."""
    file = Location.of(out)
    if not file.name.lower().endswith((".html", ".htm")):
        raise UsageError(f"The page's name must end in .html, and {out} does not.")
    if file.exists() and GENERATOR.encode() not in (file.read_if_there() or b"")[:1000]:
        raise UsageError(f"{out} is there, and is not a page that geo-ray made. Choose another name.")
    if (file.parent / MANIFEST).exists() or (file.parent / saved_model.MANIFEST).exists():
        raise UsageError(f"{file.parent} is for geo-ray's own files alone. Put the page beside it.")
    return file


def write_page(file: Location, page: bytes) -> None:
    file.parent.make_folder()
    file.write_bytes(page)


def report_located(located: str, out: str) -> None:
    file, folder = page_file(out), Location.of(located)
    manifest = Output.manifest_in(folder)
    # Format 1 does not list its parts.
    names = list(manifest.get("parts") or (name for name in folder.names() if name.startswith("part-")))
    if not (folder / SUCCESS).exists():
        log.warning(f"{located} has no {SUCCESS}: the run that wrote it met a damaged file, or has not finished.")
    request = manifest["request"]
    has_areas = bool(request.get("areas")) or request["regions"]["scheme"] not in (None, "cities")

    def count(name: str) -> pl.DataFrame:
        try:
            return counts_in(read_part(folder / name), has_areas)
        except UNREADABLE as error:
            raise UsageError(f"{folder / name} is missing or damaged. Run `locate` again.") from error

    counts: list[pl.DataFrame] = []
    waiting = iter(names)
    with progress("Counting"):
        while batch := list(islice(waiting, PARTS_AT_ONCE)):
            counts = [merged([*counts, *in_threads(count, batch, None)])]
    if not counts:
        raise UsageError(f"{located} holds no rows. Run `locate` again.")
    areas = _outlines(manifest, counts[0]) if has_areas else None
    write_page(file, located_page(counts[0], manifest["by"], areas))


def _outlines(manifest: dict[str, Any], counts: pl.DataFrame) -> "Areas | None":
    """An output does not hold its areas' shapes. Where they cannot be had again, the map has circles."""
    asked = RegionsConfig(**manifest["request"]["regions"])
    with suppress(UsageError):
        # A model's own areas have no scheme in the request.
        areas = scheme_areas(asked.model_copy(update={"scheme": asked.scheme or "prefectures"}))
        if areas and areas.are_named and counts["region"].drop_nulls().is_in(areas.names).all():
            return areas
    return None
