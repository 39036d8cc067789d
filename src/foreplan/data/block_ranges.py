"""The choice of blocks, as ranges such as "1-10,30-40"."""

import re
from collections.abc import Iterable
from numbers import Integral

import numpy as np

from foreplan.data.limits import BLOCK_NUMBER
from foreplan.errors import InputError


def parse_blocks(blocks: str | Iterable[int]) -> np.ndarray:
    """The chosen block numbers, sorted."""
    chosen = np.zeros(BLOCK_NUMBER + 1, bool)
    parts = (
        re.split("[,;]", blocks) if isinstance(blocks, str) else blocks if isinstance(blocks, Iterable) else [blocks]
    )
    for part in parts:
        first, last = _bounds(part)
        if not 1 <= first <= last <= BLOCK_NUMBER:
            raise InputError(
                f"Blocks: {part!r} is not a block number or a range of them from low to high. "
                f"Write them like 21-140 or 1-10,30-40, between 1 and {BLOCK_NUMBER:,}."
            )
        chosen[first : last + 1] = True
    if not chosen.any():
        raise InputError("Blocks: none were chosen.")
    return np.flatnonzero(chosen)


def format_blocks(numbers: np.ndarray) -> str:
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _bounds(part: object) -> tuple[int, int]:
    if isinstance(part, Integral) and not isinstance(part, bool):
        return int(part), int(part)
    found = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–:]\s*(\d{1,9})\s*)?", part) if isinstance(part, str) else None
    return (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
