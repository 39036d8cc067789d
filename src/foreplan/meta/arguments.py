"""Checks on the meta-planner's arguments, and their broadcasting to a batch of states."""

import math
import operator
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foreplan.errors import InputError

LARGEST = 1e150
"""No argument may exceed this in size, so that squares and products stay finite."""

CHUNK = 1 << 16
"""How many (state, action) pairs are worked on at once."""


def numbers(name: str, value: ArrayLike) -> np.ndarray:
    """The argument as an array of floats, which may yet be NaN or infinite."""
    try:
        array = np.asarray(value)
        if value is not None and array.dtype.kind in "biufO":
            return array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be a real number or a rectangular array of them, not {value!r:.60}.")


def require(name: str, array: np.ndarray, good: np.ndarray, what: str) -> np.ndarray:
    """Return `array` if all of it is `good`; otherwise say where it first fails to be `what`."""
    if not good.all():
        place = np.unravel_index(good.argmin(), good.shape)
        subject = f"{name}[{', '.join(map(str, place))}]" if place else "it"
        raise InputError(f"{name} must be {what}, but {subject} is {array[place]:g}.")
    return array


def finite(name: str, value: ArrayLike) -> np.ndarray:
    array = numbers(name, value)
    return require(name, array, (array >= -LARGEST) & (array <= LARGEST), f"finite (at most {LARGEST:g} in size)")


def not_negative(name: str, value: ArrayLike) -> np.ndarray:
    array = finite(name, value)
    return require(name, array, array >= 0, "zero or more")


def positive(name: str, value: ArrayLike) -> np.ndarray:
    array = finite(name, value)
    return require(name, array, array > 0, "positive")


def per_action(name: str, value: ArrayLike) -> np.ndarray:
    """Finite values whose last axis lists the actions."""
    array = finite(name, value)
    if array.ndim == 0 or array.shape[-1] == 0:
        raise InputError(f"{name} must list at least one action on its last axis, but its shape is {array.shape}.")
    return array


def whole(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """A whole number within limits."""
    try:
        number = int(value) if isinstance(value, float) and value.is_integer() else operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be a whole number, not {value!r:.60}.") from None
    if not least <= number <= most:
        limit = f"at least {least:,}" if number < least else f"at most {most:,}"
        raise InputError(f"{name} must be {limit}, but it is {number:,}.")
    return number


def common_shape(arrays: Mapping[str, np.ndarray]) -> tuple[int, ...]:
    """The shape (*states, actions) that the arrays broadcast to. The first of them sets the number of actions."""
    (first, leader), *others = arrays.items()
    shape = leader.shape
    for name, array in others:
        if array.ndim == 0:
            continue
        if array.shape[-1] not in (1, shape[-1]):
            raise InputError(
                f"{name} has {array.shape[-1]} values on its last axis, which lists the actions, but {first} has "
                f"{shape[-1]}. For one value per state, end its shape in 1: {name}[..., None]."
            )
        try:
            shape = np.broadcast_shapes(shape, array.shape)
        except ValueError:
            raise InputError(
                f"{name} has shape {array.shape}, which does not broadcast with {shape}, "
                f"the shape of {first} and the arguments so far."
            ) from None
    return shape


def chunks(arrays: Mapping[str, np.ndarray], shape: tuple[int, ...]) -> Iterator[tuple[slice, dict[str, np.ndarray]]]:
    """Walk through the flattened states, yielding their place and every array as (state, action)."""
    states, step = math.prod(shape[:-1]), max(1, CHUNK // shape[-1])
    views = {name: np.broadcast_to(array, (1, *shape)) for name, array in arrays.items()}
    for start in range(0, states, step):
        stop = min(start + step, states)
        rows = np.unravel_index(np.arange(start, stop), (1, *shape[:-1]))
        yield slice(start, stop), {name: view[rows] for name, view in views.items()}
