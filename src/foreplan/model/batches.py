"""Working through the participants a few at a time, so that what is computed on the way stays in the CPU's cache.

All at once, each of 1,400 participants would cost over twice as much as each of 140.
"""

from collections.abc import Callable
from math import ceil

import jax
import jax.numpy as jnp
import numpy as np

from foreplan.agents.arrays import Array
from foreplan.model.design_matrix import DesignMatrix
from foreplan.model.observations import Observations

BATCH, FEWEST = 240_000, 3
"""Action values in one batch, and the number of batches from which splitting pays."""
TOGETHER = 16
"""Where participants share each look-up in a table, a batch has a multiple of so many: one vector of the processor."""
UNROLLED_FACTOR = 4
"""Unrolled code stores few of its values, so its batches can be so much larger."""

OfBatch = Callable[[Observations, DesignMatrix, Array, Array], tuple[Array, Array]]
"""From a batch's observations, design, z and weights (participant, 1) to an array (row, participant) and a sum."""


def in_batches(function: OfBatch, observations: Observations, design: DesignMatrix, z: Array) -> tuple[Array, Array]:
    """`function` of all participants. The last batch overlaps the one before, and gives those in both no weight."""
    is_unrolled = bool(observations.table and observations.table.unrolled)
    is_unrolled |= bool(observations.known and len(observations.decisions) > 1)
    people, count = z.shape[1], observations.size // (BATCH * UNROLLED_FACTOR**is_unrolled)
    lanes = TOGETHER if observations.table and observations.table.reached else 1
    size = lanes * ceil(people / max(count, 1) / lanes)
    if min(count, people // lanes) < FEWEST or jax.default_backend() != "cpu":
        return function(observations, design, z, 1.0)
    by_axis = {-2: (observations._replace(history=None), design), -1: (observations.history, z)}
    varying = {
        (id(leaf), axis): leaf
        for axis, tree in by_axis.items()
        for leaf in jax.tree.leaves(tree)
        if isinstance(leaf, jax.Array) and leaf.ndim >= -axis and leaf.shape[axis] == people
    }

    def cut(first: Array) -> tuple[list[Array], Array]:
        start = jnp.minimum(first, people - size)
        parts = [jax.lax.dynamic_slice_in_dim(leaf, start, size, axis) for (_, axis), leaf in varying.items()]
        return parts, (start + jnp.arange(size)[:, None] >= first).astype(z.dtype)

    # Each round cuts out the next one's batch. A cut that is fused with its use makes that three times as slow.
    def advance(batch: tuple[list[Array], Array], first: Array) -> tuple[tuple, tuple[Array, Array]]:
        parts = dict(zip(varying, batch[0], strict=True))
        (seen, columns), (history, entries) = (
            jax.tree.map(lambda leaf, axis=axis: parts.get((id(leaf), axis), leaf), tree)
            for axis, tree in by_axis.items()
        )
        return cut(first + size), function(seen._replace(history=history), columns, entries, batch[1])

    each, sums = jax.lax.scan(advance, cut(0), np.arange(0, people, size))[1]
    whole = jax.lax.collapse(each.swapaxes(0, 1), 1)
    return jnp.concatenate(
        [whole[:, : people - people % size], whole[:, whole.shape[1] - people % size :]], 1
    ), sums.sum(0)
