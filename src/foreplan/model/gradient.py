"""The likelihood as the sampler sees it: each participant's total, and its automatic gradient."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foreplan.agents.arrays import Array, total
from foreplan.inference.differentiation import Differentiating, InStages, row_sums, summed_to, without_repeats
from foreplan.inference.fusion import Fusing, in_one_loop
from foreplan.inference.target import Likelihood, Scores
from foreplan.model.appraisal import appraise
from foreplan.model.batches import in_batches
from foreplan.model.design_matrix import DesignMatrix
from foreplan.model.likelihood import mix
from foreplan.model.observations import Appraisal, History, Observations
from foreplan.model.sequential import by_slot, sequential_scores
from foreplan.model.whole import Model


def likelihood_of(model: Model) -> Likelihood:
    in_order = by_slot(model.observations, model.design)
    program = (sequential_scores, in_order) if in_order else (_scores, (model.observations, model.design))
    learning = {each for part in model.population.agent.parts if part.memory for each in part.parameters}
    rates = [each.entry for each in learning if each.name in model.observations.planned]
    ridges = tuple(index for index, entry in enumerate(model.population.entries) if entry.name in rates)
    return Likelihood(*program, lambda z, u: model.log_likelihood(z, u).sum(-1), ridges)


def _scores(data: tuple[Observations, DesignMatrix], z: Array, u: Array) -> Scores:
    each, u_score = in_batches(partial(_of_batch, u), *data, z)
    return Scores(each[-1], each[:-1], u_score)


class Unknowns(NamedTuple):
    """What the blocks' terms are differentiated by. `intercept` and `quirks` are the items' effects in each block."""

    entries: list[Array]
    intercept: Array
    quirks: list[tuple[Array, ...]]
    appraisals: tuple[Appraisal, ...] | None


def _of_batch(
    u: Array, observations: Observations, design: DesignMatrix, z: Array, weight: Array
) -> tuple[Array, Array]:
    """Each participant's gradient in z with their log likelihood as a last row, and the weighted gradient in u.

    Reverse mode is quickest for elementwise code. A planner that gathers or scans has
    few inputs and many intermediate values, so it is differentiated forward, with a tangent for each of its entries.
    """
    entries, appraisals, tangents = list(z[:, :, None]), None, {}

    def appraised(index: int, entry: Array) -> tuple[Appraisal, ...]:
        values = design.values(jnp, [*entries[:index], entry, *entries[index + 1 :]], u)
        return appraise(Fusing(), jax.lax.scan, observations, values)

    for index, (parameter, entry) in enumerate(zip(design.owner, entries, strict=True)):
        if parameter.name in observations.planned and not (observations.table and observations.table.unrolled):
            appraisals, tangents[index] = jax.jvp(partial(appraised, index), (entry,), (jnp.ones_like(entry),))

    items, to_items = jax.vjp(partial(design.items, jnp), u)
    unknowns = Unknowns(entries, *items, appraisals)
    if appraisals:
        history = observations.history and History(observations.history.shapes, *[None] * 4)  # type: ignore[arg-type]
        observations = observations._replace(trees=(), table=None, nodes=None, problem=None, history=history)
    arguments = observations, design.gathered, unknowns, weight
    found = in_one_loop(partial(_differentiated, Differentiating()), arguments, observations.shape)
    terms, scores = found or _differentiated(InStages(observations.shape, z), arguments)
    scores = jax.tree.map(lambda score, unknown: summed_to(score, unknown.shape), scores, unknowns)
    rows = [*(score[:, 0] for score in scores.entries), row_sums(terms)]
    for index, tangent in tangents.items():
        products = jax.tree.leaves(jax.tree.map(jnp.multiply, scores.appraisals, tangent))
        rows[index] += row_sums(total([row for each in products for row in each.reshape(-1, *each.shape[-2:])]))
    return jnp.stack(rows), to_items((scores.intercept, scores.quirks))[0]


def _differentiated(xp: Any, arguments: tuple[Observations, DesignMatrix, Unknowns, Array]) -> tuple[Array, Unknowns]:
    """Each block's log likelihood, and the derivatives of their weighted sum."""
    observations, design, unknowns, weight = arguments
    agent, shape, widen = observations.agent, observations.shape, getattr(xp, "widen", lambda array: array)
    by_block = {owner for owner, column in zip(design.owner, design.column, strict=True) if np.ndim(column)}
    by_block |= set() if design.block is None else set(agent.depth_odds)

    def log_likelihood(at: Unknowns) -> Array:
        entries = zip(at.entries, design.owner, strict=True)
        values = design.values(jnp, [widen(z) if owner in by_block else z for z, owner in entries], at.intercept)
        values |= {parameter.name: widen(values[parameter.name]) for parameter in agent.choice_parameters}
        appraisals = at.appraisals or appraise(jnp, jax.lax.scan, observations, values)
        return jnp.broadcast_to(mix(xp, observations, values, appraisals, at.quirks).log_likelihood, shape)

    terms, pull_back = jax.vjp(without_repeats(log_likelihood, unknowns), unknowns)
    return terms, *pull_back(jnp.broadcast_to(jnp.asarray(weight, terms.dtype), shape))
