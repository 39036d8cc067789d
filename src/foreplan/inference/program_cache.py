"""Compiled programs, kept on disk for the next process.

JAX's own cache is not used: it can be turned on only for the whole process, and it never repairs an entry.
"""

import os
import platform
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import jaxlib
import numpy as np
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from platformdirs import user_cache_path

from foreplan.checkpoints import Checkpoints

MOST_BYTES = 256 * 2**20


def compiled(lowered: jax.stages.Lowered, options: Mapping[str, Any]) -> jax.stages.Compiled:
    """The program from the cache, or else newly compiled. A cache that cannot be used costs only time."""
    settings: Any = jax.config
    given = settings.jax_compilation_cache_dir
    if given and settings.jax_enable_compilation_cache:  # the caller has JAX's cache turned on
        return lowered.compile(dict(options))
    cache = Checkpoints(Path(given) / "foreplan" if given else user_cache_path("foreplan") / "compiled")
    [device] = jax.device_put(0).devices()
    # Machine code suits one kind of processor, and the nodes of a cluster share a home folder.
    processor = platform.node(), platform.machine(), np.show_config("dicts").get("SIMD Extensions")
    libraries = jax.__version__, jaxlib.__version__, platform.python_version(), device.client.platform_version
    key = [lowered.as_text(), options, os.environ.get("XLA_FLAGS"), libraries, processor, device, device.device_kind]
    if stored := cache.load(key):
        with suppress(Exception):
            return deserialize_and_load(stored, lowered.in_tree, lowered.out_tree, device.client, [device])
    program = lowered.compile(dict(options))
    with suppress(Exception):
        cache.save(key, serialize(program)[0])
        cache.trim(MOST_BYTES)
    return program
