"""The likelihood as the sampler sees it: each participant's total, and its automatic gradient."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from foreplan.agents.arrays import Array, total
from foreplan.inference.differentiation import Differentiating, row_sums, without_repeats
from foreplan.inference.target import Likelihood, Scores
from foreplan.model.appraisal import appraise
from foreplan.model.batches import in_batches
from foreplan.model.design_matrix import DesignMatrix
from foreplan.model.likelihood import mix
from foreplan.model.observations import Appraisal, Observations
from foreplan.model.whole import Model


def likelihood_of(model: Model) -> Likelihood:
    return Likelihood(_scores, (model.observations, model.design), lambda z, u: model.log_likelihood(z, u).sum(-1))


def _scores(data: tuple[Observations, DesignMatrix], z: Array, u: Array) -> Scores:
    each, u_score = in_batches(partial(_of_batch, u), *data, z)
    return Scores(each[-1], each[:-1], u_score)


def _of_batch(
    u: Array, observations: Observations, design: DesignMatrix, z: Array, weight: Array
) -> tuple[Array, Array]:
    """Each participant's gradient in z with their log likelihood as a last row, and the weighted gradient in u.

    Reverse mode is quickest for elementwise code. A planner that gathers or scans has
    few inputs and many intermediate values, so it is differentiated forward, with a tangent for each of its entries.
    """
    shape, entries = observations.shape, list(z[:, :, None])
    agent, xp, appraisals, tangents = observations.agent, Differentiating(shape, z), None, {}
    by_block = {owner for owner, column in zip(design.owner, design.column, strict=True) if np.ndim(column)}
    by_block |= set() if design.block is None else set(agent.depth_odds)

    def appraised(index: int, entry: Array) -> tuple[Appraisal, ...]:
        values = design.values(jnp, [*entries[:index], entry, *entries[index + 1 :]], u)
        return appraise(jnp, jax.lax.scan, observations, values)

    for index, (parameter, entry) in enumerate(zip(design.owner, entries, strict=True)):
        if parameter.name in observations.planned and not (observations.table and observations.table.unrolled):
            appraisals, tangents[index] = jax.jvp(partial(appraised, index), (entry,), (jnp.ones_like(entry),))

    def log_likelihood(z: Array, u: Array, appraisals: tuple[Appraisal, ...] | None) -> Array:
        entries = zip(jnp.unstack(z[..., None]), design.owner, strict=True)
        values = design.values(jnp, [xp.widen(entry) if owner in by_block else entry for entry, owner in entries], u)
        values |= {parameter.name: xp.widen(values[parameter.name]) for parameter in agent.choice_parameters}
        appraisals = appraisals or appraise(jnp, jax.lax.scan, observations, values)
        return jnp.broadcast_to(mix(xp, observations, values, appraisals, design.quirks(jnp, u)).log_likelihood, shape)

    terms, pull_back = jax.vjp(without_repeats(log_likelihood, z, u, appraisals), z, u, appraisals)
    z_score, u_score, of_appraisals = pull_back(jnp.broadcast_to(jnp.asarray(weight, terms.dtype), shape))
    rows = [*jnp.unstack(z_score), row_sums(terms)]
    for index, tangent in tangents.items():
        products = jax.tree.leaves(jax.tree.map(jnp.multiply, of_appraisals, tangent))
        rows[index] += row_sums(total([row for each in products for row in each.reshape(-1, *each.shape[-2:])]))
    return jnp.stack(rows), u_score
