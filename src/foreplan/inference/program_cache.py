"""Compiled programs, kept on disk for the next process.

JAX's own cache is not used: it can be turned on only for the whole process, and it never repairs an entry.
"""

import hashlib
import os
import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import jax
import jaxlib
import numpy as np
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from jax.extend.core import Literal
from platformdirs import user_cache_path

from foreplan.checkpoints import Checkpoints

MOST_BYTES = 256 * 2**20


def compiled(function: Callable, arguments: Sequence[Any], options: Mapping[str, Any]) -> jax.stages.Compiled:
    """The program from the cache, or else newly compiled. A cache that cannot be used costs only time."""
    # Were unused arguments dropped, programs that use different ones could have the same text.
    traced = jax.jit(function, keep_unused=True).trace(*arguments)
    lowered, settings = traced.lower(), cast(Any, jax.config)
    given = settings.jax_compilation_cache_dir
    if given and settings.jax_enable_compilation_cache:  # the caller has JAX's cache turned on
        return lowered.compile(dict(options))
    cache = Checkpoints(Path(given) / "foreplan" if given else user_cache_path("foreplan") / "compiled")
    [device] = jax.device_put(0).devices()
    # Machine code suits one kind of processor, and the nodes of a cluster share a home folder.
    processor = platform.node(), platform.machine(), np.show_config("dicts").get("SIMD Extensions")
    libraries = jax.__version__, jaxlib.__version__, platform.python_version(), device.client.platform_version
    code = (
        lowered.as_text(),
        traced.jaxpr.in_avals,
        list(_constants(traced.jaxpr)),
        options,
        os.environ.get("XLA_FLAGS"),
    )
    key = [code, libraries, processor, device, device.device_kind]
    if stored := cache.load(key):
        with suppress(Exception):
            return deserialize_and_load(stored, lowered.in_tree, lowered.out_tree, device.client, [device])
    program = lowered.compile(dict(options))
    with suppress(Exception):
        cache.save(key, serialize(program)[0])
        cache.trim(MOST_BYTES)
    return program


def _constants(part: Any) -> Iterator[str]:
    """Digests of the arrays within a jaxpr. From JAX 0.12 on, a stored program holds them, but its text does not."""
    if isinstance(part, Literal):
        yield _digest(part.val)
    elif isinstance(part, tuple | list):
        for item in part:
            yield from _constants(item)
    elif hasattr(part, "eqns"):
        yield from map(_digest, getattr(part, "consts", ()))
        jaxpr = getattr(part, "jaxpr", part)
        yield from _constants([jaxpr.outvars, *([step.invars, *step.params.values()] for step in jaxpr.eqns)])


def _digest(array: Any) -> str:
    is_key = isinstance(array, jax.Array) and jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)
    return hashlib.sha256(np.asarray(jax.random.key_data(array) if is_key else array).tobytes()).hexdigest()
