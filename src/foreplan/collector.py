"""When memory is reclaimed."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Python's garbage collector takes a fifth of the time of large imports and of tracing a model."""
    if was_on := gc.isenabled():  # another thread's pause may end at any moment
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def return_freed_memory() -> None:
    """Trees of draws refer to themselves, and glibc keeps what threads free: hundreds of megabytes in a large study."""
    import ctypes

    gc.collect()
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)
