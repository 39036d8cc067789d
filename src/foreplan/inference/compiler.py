"""Compiling with JAX: once for each shape, with the options that keep CPU code right and quick."""

from collections.abc import Callable
from functools import lru_cache, partial
from threading import Lock
from typing import Any, NamedTuple

import jax
import numpy as np

from foreplan.inference.program_cache import compiled

CPU_OPTIONS = {
    # JAX 0.10.2 miscompiles some broadcast sums when this fusion is on.
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_backend_optimization_level": 1,  # compiles an eighth sooner, to code that is as quick
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_enable_fast_min_max": True,
    # Chains already fill the cores; splitting their small loops over threads as well only adds waiting.
    # Sums are short, and splitting them too makes more loops to compile and to start.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,tree_reduction_rewriter",
    "xla_cpu_multi_thread_eigen": False,
}


def single(array: np.ndarray) -> np.ndarray:
    """The array in single precision, whatever JAX's own settings."""
    return array.astype({"f": np.float32, "i": np.int32, "u": np.int32}.get(array.dtype.kind, array.dtype))


def to_device(tree: Any) -> Any:
    return jax.device_put(jax.tree.map(lambda leaf: single(np.asarray(leaf)), tree))


class _Input(NamedTuple):
    number: int


class _Programs:
    """A function, compiled once for each shape of its arguments."""

    def __init__(self, function: Callable) -> None:
        self._function, self._compiling = function, Lock()
        self._programs: dict[Any, Callable] = {}

    def __call__(self, *arguments: Any) -> Any:
        leaves, structure = jax.tree.flatten(arguments)
        shapes = structure, *map(jax.typeof, leaves)
        if shapes not in self._programs:
            with self._compiling:
                if shapes not in self._programs:
                    options = CPU_OPTIONS if jax.default_backend() == "cpu" else {}
                    self._programs[shapes] = compiled(self._function, arguments, options)
        return self._programs[shapes](*arguments)


@lru_cache(maxsize=32)
def _jitted(function: Callable, structure: Any, leaves: Any) -> Callable:
    def with_constants(arrays: list[Any], *arguments: Any) -> Any:
        data = jax.tree.unflatten(structure, [arrays[leaf.number] if kind is _Input else leaf for kind, leaf in leaves])
        with jax.default_matmul_precision("highest"):
            return function(data, *arguments)

    return _Programs(with_constants)


def bind(function: Callable, data: Any) -> Callable:
    """`function(data, ...)`, compiled. The arrays in `data` are its inputs and all else in there is constant.

    Another study of the same shape therefore reuses the program. Equal arrays become one input, so that what is
    computed from them is computed once.
    """
    leaves, structure = jax.tree.flatten(data)
    inputs: dict[tuple, _Input] = {}
    arrays: list[np.ndarray] = []
    for index, leaf in enumerate(leaves):
        if isinstance(leaf, np.ndarray):
            array = single(leaf)
            leaves[index] = inputs.setdefault((array.shape, array.dtype, array.tobytes()), _Input(len(inputs)))
            arrays += [array] * (len(inputs) - len(arrays))
    typed: Any = tuple((type(leaf), leaf) for leaf in leaves)  # 1, 1.0 and True are equal, yet compile differently
    return partial(_jitted(function, structure, typed), jax.device_put(arrays))
