"""When memory is reclaimed."""

import gc
import sys


def return_freed_memory() -> None:
    """Trees of draws refer to themselves, and glibc keeps what threads free: hundreds of megabytes in a large study."""
    import ctypes

    gc.collect()
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)
