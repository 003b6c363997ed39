"""A knowledge base, and the Parquet, safetensors and JSON files that it is kept in."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import safetensors.numpy

from geo_ray.errors import UsageError
from geo_ray.storage import UNREADABLE, Location, parquet_bytes

FORMAT, FORMAT_VERSION = "geo-ray knowledge base", 1
MANIFEST, ENTITIES, MENTIONS, VECTORS = "kb.json", "entities.parquet", "mentions.parquet", "vectors.safetensors"
KB_FILES = MANIFEST, ENTITIES, MENTIONS, VECTORS
# The kinds that linking treats apart. Every region is an entity. A RELATED page only names a prefecture in passing.
REGION, AREA, COUNTRY, RELATED = "region", "area", "country", "related"


@dataclass(frozen=True, eq=False)
class KnowledgeBase:
    entities: pl.DataFrame  # title, kind, lat, lon, region, regions (each with its weight)
    mentions: pl.DataFrame  # mention, entity (a row), links, size (roughly, the people that it means something to)
    vectors: np.ndarray | None  # [entities, width], of length 1, or 0 for an entity that has none
    about: dict[str, Any]  # its digest and counts


def kb_files(kb: KnowledgeBase) -> dict[str, bytes]:
    manifest = {**kb.about, "format": FORMAT, "version": FORMAT_VERSION, "has_vectors": kb.vectors is not None}
    return {
        MANIFEST: json.dumps(manifest, indent=1).encode() + b"\n",
        ENTITIES: parquet_bytes(kb.entities),
        MENTIONS: parquet_bytes(kb.mentions),
        **({} if kb.vectors is None else {VECTORS: safetensors.numpy.save({"vectors": kb.vectors})}),
    }


def load_kb(folder: Location, with_vectors: bool = True) -> KnowledgeBase:
    if not (folder / MANIFEST).exists():
        raise UsageError(f"{folder} is not a knowledge base: it has no {MANIFEST}. `geo-ray kb build` makes one.")
    try:
        about = json.loads((folder / MANIFEST).read_bytes())
        if about["version"] != FORMAT_VERSION:
            raise UsageError(
                f"{folder} holds a knowledge base of format {about['version']}, and this geo-ray reads format "
                f"{FORMAT_VERSION}. Upgrade geo-ray, or build it again with `geo-ray kb build`."
            )
        vectors = None
        if with_vectors and about["has_vectors"]:
            vectors = safetensors.numpy.load((folder / VECTORS).read_bytes())["vectors"]
        return KnowledgeBase((folder / ENTITIES).read_parquet(), (folder / MENTIONS).read_parquet(), vectors, about)
    except UsageError:
        raise
    except UNREADABLE as error:
        raise UsageError(f"The knowledge base in {folder} is damaged ({error}). Copy or build it again.") from error
