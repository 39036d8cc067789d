"""Depth rules: how far a block's depth looks ahead at each of its steps."""

from collections.abc import Callable

DepthRule = Callable[[int, int, int], tuple[int, ...]]
"""From the depth, the step (from 0) and the steps left (this one included) to equally likely look-aheads."""


def _carry(depth: int, step: int, left: int) -> tuple[int, ...]:
    return (min(depth, left),)


def _spent(depth: int, step: int, left: int) -> tuple[int, ...]:
    return (min(max(depth - step, 1), left),)


def _independent(depth: int, step: int, left: int) -> tuple[int, ...]:
    return (min(depth, left),) if step == 0 else tuple(range(1, left + 1))


DEPTH_RULES: dict[str, DepthRule] = {"carry": _carry, "spent": _spent, "independent": _independent}
