"""Each block's log likelihood and depth at one draw, compiled. There is no gradient, so it compiles soon."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foreplan.agents.arrays import Array
from foreplan.inference.compiler import bind
from foreplan.inference.fusion import Fusing, in_one_loop
from foreplan.model.design_matrix import DesignMatrix
from foreplan.model.observations import Observations
from foreplan.model.whole import Model, mixture_at

BlockTerms = Callable[[np.ndarray, np.ndarray], list[Array]]
"""From z and u to each slot's log likelihood, and then its probability of each depth."""


def block_terms(model: Model, shrinkage: Sequence[np.ndarray] = ()) -> BlockTerms:
    """`shrinkage` has a factor on each step's logits."""
    return bind(_of_draw, (model.observations, model.design, shrinkage))


def _of_draw(data: tuple[Observations, DesignMatrix, Sequence[Array]], z: Array, u: Array) -> list[Array]:
    observations, design, shrinkage = data
    arguments = observations, design.gathered, list(z[..., None]), *design.items(jnp, u), shrinkage
    return in_one_loop(_scored, arguments, observations.shape) or _scored(arguments)


def _scored(arguments: tuple[Observations, DesignMatrix, list[Array], Array, Any, Sequence[Array]]) -> list[Array]:
    observations, design, z, intercept, quirks, shrinkage = arguments
    mixture = mixture_at(Fusing(), jax.lax.scan, observations, design.values(jnp, z, intercept), quirks, shrinkage)
    return [jnp.broadcast_to(array, observations.shape) for array in (mixture.log_likelihood, *mixture.depth_posterior)]
