"""Aids that make automatic gradients of long elementwise formulas quicker. None changes a value."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, Literal, jaxpr_as_fun

from foreplan.inference.fusion import Fusing
from foreplan.inference.hierarchy import Array


@jax.custom_jvp
def _varying_as(value: Array, other: Array) -> Array:
    return jnp.broadcast_to(value, other.shape)


@jax.custom_vjp
def _junction(one: Array, array: Array) -> Array:
    return array


@jax.custom_vjp
def _widen(row: Array, column: Array) -> Array:
    return jnp.broadcast_to(column, (len(column), len(row)))


def row_sums(array: Array) -> Array:
    """As a matrix product, which is many times quicker than a reduction."""
    return array @ jnp.ones(array.shape[-1], array.dtype)


_widen.defvjp(lambda row, column: (_widen(row, column), None), lambda _, rows: (None, row_sums(rows)[:, None]))
_varying_as.defjvp(lambda primals, tangents: (_varying_as(*primals), tangents[1]))
_junction.defvjp(lambda one, array: (array, one), lambda one, derivative: (None, derivative / one))


class Differentiating(Fusing):
    """`jax.numpy`, for code that is about to be differentiated."""

    plain = jnp

    def held(self, tree: Any) -> Any:
        """The same, with no derivative."""
        return jax.tree.map(lambda leaf: leaf if isinstance(leaf, float) else jax.lax.stop_gradient(leaf), tree)

    def varying_as(self, value: Array, other: Array) -> Array:
        """`value`, with the derivative of `other`."""
        return _varying_as(value, other) if isinstance(other, jax.Array) else value


class InStages(Differentiating):
    """The same where XLA makes many loops of it, for arrays that broadcast to `shape`."""

    def __init__(self, shape: tuple[int, ...], any_input: Array) -> None:
        self._shape = shape
        self._one = 1.0 * (any_input.ravel()[0] == any_input.ravel()[0])  # which the compiler cannot foresee

    def widen(self, array: Array) -> Array:
        """Copy a column along the rows at once, so that its derivative is summed once and not for each use."""
        return _widen(jnp.zeros(self._shape[1]), array) if np.shape(array) == (self._shape[0], 1) else array

    def junction(self, array: Array) -> Array:
        """Marks an array whose derivative many others share.

        On a CPU, XLA works out cheap operations afresh for each output, however many. A quotient it stores.
        """
        return _junction(self._one, array) if isinstance(array, jax.Array) else array


def summed_to(array: Array, shape: tuple[int, ...]) -> Array:
    """The derivative of an array of that shape, from the derivative of its copies along rows or columns."""
    if array.shape[-1] > shape[-1]:
        array = row_sums(array)[..., None]
    return (jnp.ones(array.shape[-2], array.dtype) @ array)[None] if array.shape[-2] > shape[-2] else array


def without_repeats(function: Callable, *arguments: Any) -> Callable:
    """The function, for arguments like these, with each operation done once. It must return one array.

    XLA merges repeated operations too, but only after each copy has been given a derivative of its own.
    """
    traced = jax.make_jaxpr(function)(*arguments)
    first: dict[tuple, Any] = {}
    twin: dict[Any, Any] = {}

    def earliest(variables: list) -> list:
        return [each if isinstance(each, Literal) else twin.get(each, each) for each in variables]

    for equation in traced.jaxpr.eqns:
        inputs = earliest(equation.invars)
        operands = (repr((each.val, each.aval)) if isinstance(each, Literal) else each for each in inputs)
        key = (equation.primitive, *equation.params.values(), *operands)
        kept = first.setdefault(key, equation.replace(invars=inputs))
        twin.update(zip(equation.outvars, kept.outvars, strict=True))
    jaxpr = traced.jaxpr.replace(eqns=list(first.values()), outvars=earliest(traced.jaxpr.outvars))
    run = jaxpr_as_fun(ClosedJaxpr(jaxpr, traced.consts))
    return lambda *given: run(*jax.tree.leaves(given))[0]
