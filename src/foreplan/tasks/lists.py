"""Columns that hold a list. Tables keep each as JSON, so that equal lists are equal cells; tasks see tuples."""

import json
import math
from typing import Any

import numpy as np

DEEPEST = 8


def list_text(items: Any) -> str:
    """The one spelling of a list, a tuple or an array. Raises `ValueError` with the rest of a sentence about it."""
    plain = _plain(items, DEEPEST)
    return json.dumps(plain if isinstance(plain, list) else [plain], separators=(",", ":"), ensure_ascii=False)


def _plain(item: Any, room: int) -> Any:
    item = item.tolist() if isinstance(item, np.ndarray | np.generic) else item
    if isinstance(item, list | tuple | range):
        if not room:
            raise ValueError(f"is nested more than {DEEPEST} deep")
        return [_plain(inner, room - 1) for inner in item]
    if item is None or isinstance(item, str):
        return item
    if isinstance(item, int) or (isinstance(item, float) and math.isfinite(item)):
        return item if item % 1 else int(item)
    raise ValueError(f"has {item!r:.40} where a finite number, text or a list belongs")


def as_tuples(text: str) -> tuple:
    """The inverse of `list_text`."""

    def frozen(item: Any) -> Any:
        return tuple(map(frozen, item)) if isinstance(item, list) else item

    return frozen(json.loads(text))
