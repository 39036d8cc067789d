"""Compiling with JAX: once for each shape, with the options that keep CPU code right and quick."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np
from platformdirs import user_cache_path

CPU_OPTIONS = {
    # JAX 0.10.2 miscompiles some broadcast sums when this fusion is on.
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_enable_fast_min_max": True,
    # Chains already fill the cores; splitting their small loops over threads as well only adds waiting.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_multi_thread_eigen": False,
}


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads() -> ThreadPoolExecutor:
    """One thread for each core. Compiled programs run outside the interpreter's lock."""
    return ThreadPoolExecutor(cores())


def single(array: np.ndarray) -> np.ndarray:
    """The array in single precision, whatever JAX's own settings."""
    return array.astype({"f": np.float32, "i": np.int32, "u": np.int32}.get(array.dtype.kind, array.dtype))


def to_device(tree: Any) -> Any:
    return jax.device_put(jax.tree.map(lambda leaf: single(np.asarray(leaf)), tree))


@cache
def _use_disk_cache() -> None:
    """Keep compiled programs in the user's cache folder, unless JAX was given a folder of its own."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", str(user_cache_path("foreplan") / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


class _Input(NamedTuple):
    number: int


@lru_cache(maxsize=32)
def _jitted(function: Callable, structure: Any, leaves: Any) -> Callable:
    def with_constants(arrays: list[Any], *arguments: Any) -> Any:
        data = jax.tree.unflatten(structure, [arrays[leaf.number] if kind is _Input else leaf for kind, leaf in leaves])
        with jax.default_matmul_precision("highest"):
            return function(data, *arguments)

    _use_disk_cache()
    return jax.jit(with_constants, compiler_options=CPU_OPTIONS if jax.default_backend() == "cpu" else None)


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
