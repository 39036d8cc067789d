"""Arithmetic that runs on NumPy and on JAX alike. `xp` is always the array library in use."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate
from operator import add
from typing import Any, NamedTuple

import numpy as np

Array = Any
"""A NumPy or JAX array, or a Python number that stands for a constant array."""

NEVER = -1e30
"""The value of what cannot be chosen. Finite, so that differences and gradients stay finite too."""


def compact(array: np.ndarray) -> Array:
    """Shrink every axis along which `array` is constant to length 1, and a constant array to a Python number.

    Broadcasting gives the array back. Compiled code then skips most of the work on shared designs and absent costs.
    """
    for axis in range(array.ndim):
        first = array.take([0], axis)
        if array.shape[axis] > 1 and (array == first).all():
            array = first
    return array.item() if array.size == 1 else array


def map_arrays(function: Callable[[Array], Array], tree: Any) -> Any:
    """Apply a function to each array within tuples, lists and dicts. Unlike JAX's own, this does not load JAX."""
    if isinstance(tree, dict):
        return {name: map_arrays(function, item) for name, item in tree.items()}
    if isinstance(tree, tuple | list):
        return getattr(tree, "_make", type(tree))(map_arrays(function, item) for item in tree)
    return function(tree) if hasattr(tree, "ndim") else tree


def array_library(*arrays: Array) -> Any:
    """`jax.numpy` if any of the arrays is JAX's, and else `numpy`: where a strategy finds `exp` or `where`."""
    libraries = (array.__array_namespace__() for array in arrays if hasattr(array, "__array_namespace__"))
    return next((library for library in libraries if library is not np), np)


def choose(xp: Any, condition: Array, yes: Array, no: Array) -> Array:
    """`xp.where`, at no cost when the condition is a constant or both sides are the same one."""
    if isinstance(condition, bool):
        return yes if condition else no
    if isinstance(yes, float) and isinstance(no, float) and yes == no:
        return yes
    return xp.where(condition, yes, no)


def total(terms: Sequence[Array]) -> Array:
    """The sum of a few arrays. Short sums are spelt out, since compilers fuse them with what surrounds them."""
    return reduce(add, terms)


class Scaled(NamedTuple):
    """The number `factor * exp(shift)`, with `factor` of moderate size.

    Probabilities held this way cannot underflow, and a block's many products and sums need only one logarithm.
    """

    shift: Array
    factor: Array = 1.0

    def times(self, other: "Scaled") -> "Scaled":
        return Scaled(self.shift + other.shift, self.factor * other.factor)

    def where(self, xp: Any, condition: Array, other: "Scaled") -> "Scaled":
        """This number where the condition holds, and `other` elsewhere."""
        return Scaled(*(choose(xp, condition, yes, no) for yes, no in zip(self, other, strict=True)))

    def log(self, xp: Any) -> Array:
        return self.shift if isinstance(self.factor, float) and self.factor == 1 else self.shift + xp.log(self.factor)

    def value(self, xp: Any) -> Array:
        return self.factor * xp.exp(self.shift)


ONE = Scaled(0.0)


def add_up(xp: Any, terms: Sequence[Scaled]) -> tuple[Scaled, list[Array]]:
    """The sum of some numbers, and each one's share of it. Up to three terms, it pays to save an exponential.

    An `xp` that differentiates gets Fisher's identity: the sum's logarithm varies as the terms' do, weighted by their
    shares. That is right at a tie too, and twice as quick as differentiating the steps below.
    """
    if hasattr(xp, "held"):
        whole, shares = add_up(xp.plain, xp.held(terms))
        logs = [term.log(xp) for term in terms]
        expected = total([share * log for share, log in zip(shares, logs, strict=True)])
        shares = [xp.varying_as(share, share * (log - expected)) for share, log in zip(shares, logs, strict=True)]
        return Scaled(xp.varying_as(whole.shift, expected), whole.factor), shares
    shift, parts = terms[0].shift, [terms[0].factor]
    if all(isinstance(term.shift, float) and term.shift == 0 for term in terms):
        parts = [term.factor for term in terms]
    elif len(terms) > 3:
        shift = reduce(xp.maximum, (term.shift for term in terms))
        parts = [term.factor * xp.exp(term.shift - shift) for term in terms]
    for term in terms[len(parts) :]:
        gap = shift - term.shift
        ratio, leads = xp.exp(-xp.abs(gap)), gap > 0
        parts = [*(xp.where(leads, part, part * ratio) for part in parts), xp.where(leads, ratio, 1) * term.factor]
        shift = xp.maximum(shift, term.shift)
    whole = total(parts)
    inverse = 1 / whole
    return Scaled(shift, whole), [part * inverse for part in parts]


def draw_index(rng: np.random.Generator, probabilities: Sequence[Array], shape: tuple[int, ...]) -> np.ndarray:
    """Independent draws in an array of that shape, to which each of the probabilities broadcasts."""
    *bounds, whole = accumulate(probabilities)
    point, index = rng.random(shape) * whole, np.zeros(shape, int)
    for bound in bounds:
        index += bound <= point
    return index
