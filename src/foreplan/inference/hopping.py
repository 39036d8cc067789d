"""A Gibbs move that lets block intercepts pass between distant modes, which trajectories cannot.

Real blocks can be explained by nearly everyone planning one step ahead or by nearly everyone planning three, and by
nothing in between. Given the participants, intercepts are independent, so each is drawn afresh from evenly spaced
points that include its present value. Every one of those points would give the same set, which makes the move exact.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from foreplan.agents.arrays import Array
from foreplan.inference.batches import in_batches
from foreplan.inference.compiler import bind, single
from foreplan.inference.coordinates import Chart, move_intercepts, place
from foreplan.inference.dynamics import Target, per_intercept
from foreplan.model.evidence import Evidence, plan
from foreplan.model.likelihood import mix
from foreplan.model.population import Exposure, parameter_values

Hop = Callable[[Chart, np.ndarray, np.random.Generator], np.ndarray]
"""From a position to the next."""

POINTS = 12
REACH = 4.5
"""The points lie within this many of the prior's standard deviations."""


def _likelihoods(target: Target, z: Array, points: Array) -> Array:
    """The log likelihood of each intercept's blocks, with axes (point, intercept)."""

    def of_batch(evidence: Evidence, exposure: Exposure, z: Array, weight: Array) -> tuple[Array, Array]:
        def at(u: Array) -> Array:
            values = parameter_values(jnp, exposure, z, u)
            mixture = mix(jnp, evidence, values, plan(jnp, jax.lax.scan, evidence, values))
            return per_intercept(exposure.block, weight * mixture.log_likelihood, u)

        return z[:0], jax.vmap(at)(points)

    return in_batches(of_batch, target.evidence, target.exposure, z)[1]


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
