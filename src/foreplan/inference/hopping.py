"""A Gibbs move that lets block intercepts pass between distant modes, which trajectories cannot.

Real blocks can be explained by nearly everyone planning one step ahead or by nearly everyone planning three, and by
nothing in between. Given the participants, intercepts are independent, so each is drawn afresh from evenly spaced
points that include its present value. Every one of those points would give the same set, which makes the move exact.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from foreplan.inference.compiler import bind, single
from foreplan.inference.coordinates import Chart, move_intercepts, place
from foreplan.inference.dynamics import Target, per_intercept
from foreplan.model.evidence import plan
from foreplan.model.likelihood import mix
from foreplan.model.population import parameter_values
from foreplan.planning.arrays import Array

Hop = Callable[[Chart, np.ndarray, np.random.Generator], np.ndarray]
"""From a position to the next."""

POINTS = 12
REACH = 4.5
"""The points lie within this many of the prior's standard deviations."""


def _likelihoods(target: Target, z: Array, points: Array) -> Array:
    """The log likelihood of each intercept's blocks, with axes (point, intercept)."""

    def at(u: Array) -> Array:
        values = parameter_values(jnp, target.exposure, z, u)
        mixture = mix(jnp, target.evidence, values, plan(jnp, jax.lax.scan, target.evidence, values))
        return per_intercept(target.exposure.block, mixture.log_likelihood, u)

    return jax.vmap(at)(points)


def make_hop(target: Target) -> Hop:
    likelihoods = bind(_likelihoods, target)

    def hop(chart: Chart, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        draw = place(np, target.prior, chart, position)[0]
        sd = draw.spreads[-1]
        scores = (draw.u / sd + REACH + 2 * REACH * np.arange(POINTS)[:, None] / POINTS) % (2 * REACH) - REACH
        weights = np.asarray(likelihoods(single(draw.z), single(sd * scores))) - scores**2 / 2
        chosen = np.take_along_axis(scores, (weights + rng.gumbel(size=weights.shape)).argmax(0)[None], 0)[0]
        change = np.where(np.abs(draw.u) < REACH * sd, sd * chosen - draw.u, 0)
        return move_intercepts(target.prior, chart, position, draw, change)

    return hop
