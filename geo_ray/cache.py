"""Reference data that is built once per machine from installed packages."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import platformdirs


def cache_root() -> Path:
    return Path(os.environ.get("GEO_RAY_CACHE") or platformdirs.user_cache_path("geo-ray"))


def cached_folder(name: str, inputs: Iterable[bytes], build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills. It is built again whenever `inputs` differ."""
    folder = cache_root() / f"{name}-{hashlib.sha256(b''.join(inputs)).hexdigest()[:12]}"
    if not folder.exists():
        from filelock import FileLock

        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                draft = folder.with_suffix(".draft")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                build(draft)
                draft.rename(folder)
    return folder


def map_array(path: Path) -> np.ndarray:
    """Copy-on-write, so that processes share the pages and kernels see an ordinary array."""
    return np.asarray(np.load(path, mmap_mode="c"))
