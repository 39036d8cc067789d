"""Work on all cores, by threads. NumPy's loops and compiled programs run outside the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")
MOST_AT_ONCE = 4
"""For NumPy code. More threads would mostly wait for the lock, and each holds its own arrays."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads() -> ThreadPoolExecutor:
    """One thread for each core."""
    return ThreadPoolExecutor(cores())


def side_by_side(function: Callable[..., Result], cases: Iterable[tuple]) -> Iterator[Result]:
    """Like `itertools.starmap`, with a few cases under way at a time. Later ones are not asked for until then."""
    under_way: deque[Future[Result]] = deque()
    with threads() as pool:
        for case in cases:
            if len(under_way) == min(cores(), MOST_AT_ONCE):
                yield under_way.popleft().result()
            under_way.append(pool.submit(function, *case))
        yield from (future.result() for future in under_way)
