"""A long elementwise formula with many results, as one loop on a CPU. No value changes.

XLA gives each result a loop of its own, and stores or repeats what they share. The one operation that has several
results and takes in all that feeds it is a reduction. So the formula is written out over an added axis of length two,
which the reduction takes off again by keeping its last element. That runs twice as fast, and compiles sooner.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.extend.core import Literal

from foreplan.inference.hierarchy import Array

CHEAP = frozenset(
    [
        "abs",
        "add",
        "add_any",
        "and",
        "convert_element_type",
        "eq",
        "ge",
        "gt",
        "integer_pow",
        "le",
        "lt",
        "max",
        "min",
        "mul",
        "ne",
        "neg",
        "not",
        "or",
        "select_n",
        "sign",
        "sub",
        "square",
        "xor",
    ]
)
COSTLY = frozenset(["div", "exp", "expm1", "log", "log1p", "logistic", "pow", "rsqrt", "sqrt", "tanh"])
UNCHANGING = frozenset(["broadcast_in_dim", "copy", "reduce_sum", "reshape", "slice", "squeeze", "stop_gradient"])
"""What leaves a single number as it is."""
CALLS = frozenset(["custom_jvp_call", "custom_vjp_call", "jit"])


def in_one_loop(function: Callable, arguments: Any, shape: tuple[int, ...]) -> Any:
    """`function(arguments)`, with every result in that `shape`, or None if it cannot be one loop.

    All arrays among the arguments must broadcast to the shape. The function is shown one element of each.
    """
    leaves, structure = jax.tree.flatten(arguments)
    arrays = {id(leaf): leaf for leaf in leaves if isinstance(leaf, jax.Array)}
    if jax.default_backend() != "cpu" or any(array.ndim != len(shape) for array in arrays.values()):
        return None

    def of_elements(*elements: Array) -> Any:
        given = dict(zip(arrays, elements, strict=True))
        return function(jax.tree.unflatten(structure, [given.get(id(leaf), leaf) for leaf in leaves]))

    elements = (jax.ShapeDtypeStruct((1,) * len(shape), array.dtype) for array in arrays.values())
    traced, results = jax.make_jaxpr(of_elements, return_shape=True)(*elements)
    if not all(_is_elementwise(traced)):
        return None
    # The compiler must not see through these ones, or it would take the added axis off early.
    one = jnp.broadcast_to(jax.lax.optimization_barrier(jnp.ones((), np.float32)), (*shape, 2))
    inputs = [jnp.broadcast_to(array[..., None], one.shape) for array in arrays.values()]
    outputs = _run(traced, inputs, one)
    zeros = [np.zeros((), output.dtype) for output in outputs]
    return jax.tree.unflatten(jax.tree.structure(results), jax.lax.reduce(outputs, zeros, _last, [len(shape)]))


def fused(function: Callable, arguments: Any) -> Any:
    """`function(arguments)`, as one loop if it can be. Its derivatives in forward mode join that loop.

    The arrays among the arguments must broadcast together.
    """
    leaves, structure = jax.tree.flatten(arguments)
    arrays = {place: leaf for place, leaf in enumerate(leaves) if isinstance(leaf, jax.Array)}
    shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))

    def of_arrays(given: dict[int, Array]) -> Any:
        return function(jax.tree.unflatten(structure, [given.get(*each) for each in enumerate(leaves)]))

    def with_tangents(both: tuple[dict[int, Array], dict[int, Array]]) -> Any:
        given, tangents = both
        return jax.jvp(lambda moved: of_arrays(given | moved), [{at: given[at] for at in tangents}], [tangents])

    def looped(inner: Callable, given: Any) -> Any:
        return in_one_loop(inner, given, shape) or inner(given)

    def rule(primals: tuple, tangents: tuple) -> Any:
        moving = {at: tangent for at, tangent in tangents[0].items() if not isinstance(tangent, SymbolicZero)}
        return looped(with_tangents, (*primals, moving))

    whole = jax.custom_jvp(lambda given: looped(of_arrays, given))
    whole.defjvp(rule, symbolic_zeros=True)
    return whole({at: array[(None,) * (len(shape) - array.ndim)] for at, array in arrays.items()})


class Fusing:
    """`jax.numpy`, and `fused`, for code that does not import JAX."""

    fused = staticmethod(fused)

    def __getattr__(self, name: str) -> Any:
        return getattr(jnp, name)


def _last(_: Sequence[Array], later: Sequence[Array]) -> Sequence[Array]:
    return later


def _called(equation: Any) -> Any:
    return equation.params.get("jaxpr", equation.params.get("call_jaxpr"))


def _is_elementwise(traced: Any) -> Iterator[bool]:
    yield from (np.size(constant) == 1 for constant in traced.consts)
    for equation in traced.jaxpr.eqns:
        yield all(variable.aval.size == 1 for variable in (*equation.invars, *equation.outvars))
        if equation.primitive.name in CALLS:
            yield from _is_elementwise(_called(equation))
        else:
            yield equation.primitive.name in CHEAP | COSTLY | UNCHANGING


def _run(traced: Any, inputs: Sequence[Array], one: Array) -> list[Array]:
    """Evaluate a jaxpr of single numbers on arrays like `one`."""

    def spread(number: Any, variable: Any) -> Array:
        return jax.lax.broadcast(jnp.asarray(number, variable.aval.dtype).reshape(()), one.shape)

    def read(variable: Any) -> Array:
        return spread(variable.val, variable) if isinstance(variable, Literal) else found[variable]

    jaxpr = traced.jaxpr
    found = dict(
        zip([*jaxpr.constvars, *jaxpr.invars], [*map(spread, traced.consts, jaxpr.constvars), *inputs], strict=True)
    )
    for equation in jaxpr.eqns:
        name, values = equation.primitive.name, list(map(read, equation.invars))
        if name in CALLS:
            values = _run(_called(equation), values, one)
        elif name not in UNCHANGING:
            value = equation.primitive.bind(*values, **equation.params)
            # XLA stores a costly result that has several uses, so give each just one.
            values = [value * one if name in COSTLY else value]
        found.update(zip(equation.outvars, values, strict=True))
    return list(map(read, jaxpr.outvars))
