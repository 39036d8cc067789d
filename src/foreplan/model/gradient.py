"""The likelihood as the sampler sees it: each participant's total, and its automatic gradient."""

from functools import partial

import jax
import jax.numpy as jnp

from foreplan.agents.arrays import Array, total
from foreplan.inference.differentiation import Differentiating, without_repeats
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


def _over_slots(array: Array) -> Array:
    """Sum to one number for each participant, as a matrix product, which is many times quicker than a reduction."""
    array = total(jnp.unstack(array.reshape(-1, *array.shape[-2:])))
    return array @ jnp.ones(array.shape[-1], array.dtype)


def _of_batch(
    u: Array, observations: Observations, design: DesignMatrix, z: Array, weight: Array
) -> tuple[Array, Array]:
    """Each participant's gradient in z with their log likelihood as a last row, and the weighted gradient in u.

    Reverse mode is quickest for elementwise code, so every slot gets a copy of z. A planner that gathers or scans has
    few inputs and many intermediate values, so it is differentiated forward, with a tangent for each of its entries.
    """
    shape, entries = observations.shape, list(z[:, :, None])
    appraisals, tangents = None, {}

    def appraised(index: int, entry: Array) -> tuple[Appraisal, ...]:
        values = design.values(jnp, [*entries[:index], entry, *entries[index + 1 :]], u)
        return appraise(jnp, jax.lax.scan, observations, values)

    for index, (parameter, entry) in enumerate(zip(design.owner, entries, strict=True)):
        if parameter.name in observations.planned and not (observations.table and observations.table.unrolled):
            appraisals, tangents[index] = jax.jvp(partial(appraised, index), (entry,), (jnp.ones_like(entry),))

    def log_likelihood(copies: list[Array], u: Array, appraisals: tuple[Appraisal, ...] | None) -> Array:
        values = design.values(jnp, copies, u)
        appraisals = appraisals or appraise(jnp, jax.lax.scan, observations, values)
        mixture = mix(Differentiating(z), observations, values, appraisals, design.quirks(jnp, u))
        return jnp.broadcast_to(mixture.log_likelihood, shape)

    arguments = [jnp.broadcast_to(entry, shape) for entry in entries], u, appraisals
    terms, pull_back = jax.vjp(without_repeats(log_likelihood, *arguments), *arguments)
    z_score, u_score, of_appraisals = pull_back(jnp.broadcast_to(jnp.asarray(weight, terms.dtype), shape))
    for index, tangent in tangents.items():
        for product in jax.tree.leaves(jax.tree.map(jnp.multiply, of_appraisals, tangent)):
            z_score[index] += total(jnp.unstack(product.reshape(-1, *product.shape[-2:])))
    return jnp.stack(list(map(_over_slots, [*z_score, terms]))), u_score
