"""The one compiled program of a fit: a Hamiltonian trajectory through the posterior, in a chart's coordinates."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foreplan.agents.arrays import Array, total
from foreplan.inference.batches import in_batches
from foreplan.inference.coordinates import Chart, Draw, Hierarchy, place
from foreplan.model.evidence import Evidence, plan
from foreplan.model.likelihood import mix, score
from foreplan.model.population import Exposure, intercept_weight, linear_predictors


class Target(NamedTuple):
    prior: Hierarchy
    evidence: Evidence
    exposure: Exposure


def _over_blocks(array: Array, column: Array = 1.0) -> Array:
    """Sum `array * column` over slots, as a matrix product, which needs no compiling and is the quickest way."""
    if np.ndim(column) and len(column) > 1:
        array, column = array * column, 1.0
    return array @ jnp.broadcast_to(jnp.asarray(column, array.dtype), (1, array.shape[1]))[0]


def per_intercept(block: Array, array: Array, u: Array) -> Array:
    """Sum an array (participant, slot) over the blocks of each intercept."""
    if np.shape(block)[:1] != array.shape[:1]:
        array = array.sum(0, keepdims=True)
    return jnp.zeros_like(u).at[jnp.broadcast_to(block, array.shape)].add(array)


def _likelihood(u: Array, evidence: Evidence, exposure: Exposure, z: Array, weight: Array) -> tuple[Array, Array]:
    """Each participant's gradient in z with their log likelihood as a last row, and the weighted gradient in u."""
    agent = evidence.agent
    values, stretch = {}, {}
    for parameter, x in linear_predictors(exposure, z, u).items():
        values[parameter.name], stretch[parameter] = jax.jvp(partial(parameter.natural, jnp), (x,), (jnp.ones_like(x),))

    # The planner has few inputs and many intermediate values, so it is differentiated forward.
    advantage, slopes = evidence.known or (), {}
    for name in (parameter.name for parameter in agent.strategy.parameters):
        run = partial(lambda name, x: plan(jnp, jax.lax.scan, evidence, values | {name: x}), name)
        advantage, slopes[name] = jax.jvp(run, (values[name],), (jnp.ones_like(values[name]),))

    mixture = mix(jnp, evidence, values, advantage)
    scores = score(jnp, evidence, values, mixture, advantage, slopes)
    linear = {parameter: scores[parameter.name] * factor for parameter, factor in stretch.items()}
    z_score = [_over_blocks(linear[own], column) for own, column in zip(*exposure[1:3], strict=True)]
    u_score = jnp.zeros_like(u)
    if exposure.block is not None:
        by_slot = total([intercept_weight(agent, parameter) * linear[parameter] for parameter in agent.depth_odds])
        u_score = per_intercept(exposure.block, weight * by_slot, u)
    return jnp.stack([*z_score, _over_blocks(mixture.log_likelihood)]), u_score


def _log_density(target: Target, chart: Chart, position: Array) -> tuple[Array, Array]:
    """Its gradient, and a record: its terms (one for each participant, and the rest), then the draw, flattened."""

    def placed(position: Array) -> tuple[tuple[Array, ...], Draw]:
        draw, own, rest = place(jnp, target.prior, chart, position)
        return (draw.z, draw.u, own, rest), draw

    (z, u, own, rest), pull_back, draw = jax.vjp(placed, position, has_aux=True)
    each, u_score = in_batches(partial(_likelihood, u), target.evidence, target.exposure, z)
    z_score, likelihood = each[:-1], each[-1]
    (gradient,) = pull_back((z_score, u_score, jnp.ones_like(own), jnp.ones_like(rest)))
    return gradient, jnp.concatenate([part.ravel() for part in (likelihood + own, rest, *draw)])


def travel(target: Target, chart: Chart, state: Array, angle: Array, count: Array) -> tuple[Array, Array]:
    """Take `count` steps from `state`, whose rows are position, momentum and gradient. Returns the record at the end
    too, which has the log density in parts, since single precision is too coarse for their sum.

    A standard normal's motion is a rotation, which is done exactly; only the departure from it is integrated.
    """
    cos, sin = jnp.cos(angle), jnp.sin(angle)

    def step(_: int, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        position, momentum, gradient = carry[0]
        momentum = momentum + angle / 2 * (gradient + position)
        position, momentum = cos * position + sin * momentum, cos * momentum - sin * position
        gradient, record = _log_density(target, chart, position)
        return jnp.stack([position, momentum + angle / 2 * (gradient + position), gradient]), record

    return jax.lax.fori_loop(
        0, count, step, (state, jnp.zeros(target.prior.design.shape[1] + 1 + state.shape[1], state.dtype))
    )
