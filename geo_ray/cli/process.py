"""Settings for a process that is geo-ray's own. A program that imports geo-ray keeps its own."""

import atexit
import ctypes
import gc
import sys

# glibc's M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD.
_MALLOC = {-1: 128 << 20, -2: 64 << 20, -3: 32 << 20}
ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def tune_process() -> None:
    # Imports make many objects that never die, and looking through them took a fifth of a short run.
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # Each batch's arrays take the memory of the last one's, and not fresh pages that the kernel must clear.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting in _MALLOC.items():
            mallopt(*setting)
