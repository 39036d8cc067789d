"""The likelihood of each block with its depth summed out, and its gradient.

Arrays broadcast to (participant, slot), or to (pair, participant, slot) where each (step, look-ahead) has a row.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from foreplan.agents import Agent
from foreplan.agents.arrays import ONE, Array, Scaled, add_up, choose, total
from foreplan.agents.choice import Choice, make_choice, pick
from foreplan.agents.strategies import Values
from foreplan.model.evidence import Evidence

TINY = 1e-30
"""Keeps a probability of zero from being divided by."""
RUN, RUN_WITH_LAPSE = 12, 3
"""So many choices' factors can be multiplied without underflow in single precision."""


class Step(NamedTuple):
    """The probability of a step's choice under one depth, and how likely it makes each pair, by row."""

    chance: Scaled
    shares: dict[int, Array]


class Mixture(NamedTuple):
    """A block's likelihood and its ingredients. `steps`, `prior` and `posterior` have an item for each depth."""

    choice: Choice
    steps: list[list[Step]]
    prior: list[Array]
    posterior: list[Array]
    log_likelihood: Array


def depth_prior(xp: Any, agent: Agent, values: Values) -> tuple[list[Scaled], Scaled, list[Array]]:
    """The odds of each depth, their sum, and the probabilities."""
    odds = [ONE, *(Scaled(values[parameter.name]) for parameter in agent.depth_odds)]
    return odds, *add_up(xp, odds)


def row(array: Array, index: int) -> Array:
    """One pair's row of an array that may not depend on the pair."""
    return array if np.ndim(array) < 3 else array[index if len(array) > 1 else 0]


def steps_by_depth(xp: Any, evidence: Evidence, chance: Scaled) -> list[list[Step]]:
    """Apply the depth rule to a probability for each pair."""
    agent = evidence.agent

    @cache
    def mixed(step: int, look_aheads: tuple[int, ...]) -> Step:
        rows = [evidence.pairs.index((step, look_ahead)) for look_ahead in look_aheads]
        terms = [Scaled(row(chance.shift, index), row(chance.factor, index)) for index in rows]
        if len(rows) == 1:
            return Step(terms[0], {rows[0]: 1.0})
        whole, shares = add_up(xp, terms)
        return Step(Scaled(whole.shift, whole.factor / len(rows)), dict(zip(rows, shares, strict=True)))

    def of(depth: int, step: int) -> Step:
        longest = agent.look_aheads(depth, step, evidence.horizons[-1])
        result = mixed(step, longest)
        for horizon in () if evidence.capped else evidence.horizons[:-1]:
            if horizon > step and (own := agent.look_aheads(depth, step, horizon)) != longest:
                short, here = mixed(step, own), evidence.horizon == horizon
                rows = sorted({*short.shares, *result.shares})
                shares = {i: xp.where(here, short.shares.get(i, 0.0), result.shares.get(i, 0.0)) for i in rows}
                result = Step(short.chance.where(xp, here, result.chance), shares)
        return result

    return [[of(depth, step) for step in evidence.steps] for depth in agent.depths]


def _running_products(xp: Any, evidence: Evidence, first: Scaled, steps: Sequence[Step]) -> list[Scaled]:
    """`first` times the chances of the first 0, 1, … steps. Along a long block, the factor is moved into the shift."""
    products, run = [first], RUN_WITH_LAPSE if evidence.agent.lapse else RUN
    for index, step in enumerate(steps):
        so_far = Scaled(products[-1].log(xp)) if index and index % run == 0 else products[-1]
        products.append(so_far.times(step.chance))
    return products


def mix(xp: Any, evidence: Evidence, values: Values, advantage: Sequence[Array]) -> Mixture:
    """Score every block. A missing choice has probability 1."""
    choice = make_choice(xp, evidence.agent, values, advantage, evidence.available)
    steps = steps_by_depth(xp, evidence, choice.probability_of(xp, evidence.action).where(xp, evidence.answered, ONE))
    odds, all_odds, prior = depth_prior(xp, evidence.agent, values)
    joint = [_running_products(xp, evidence, first, own)[-1] for own, first in zip(steps, odds, strict=True)]
    whole, posterior = add_up(xp, joint)
    return Mixture(choice, steps, prior, posterior, whole.log(xp) - all_odds.log(xp))


def forecast(xp: Any, evidence: Evidence, mixture: Mixture) -> Array:
    """The probability of each action given the block's earlier choices: axes (action, step, participant, slot)."""
    by_depth = zip(mixture.prior, mixture.steps, strict=True)
    odds = [_running_products(xp, evidence, Scaled(0.0, prior + TINY), own[:-1]) for prior, own in by_depth]
    weights = [add_up(xp, own)[1] for own in zip(*odds, strict=True)]
    rows = []
    for probability in mixture.choice.probabilities:
        steps = steps_by_depth(xp, evidence, Scaled(0.0, probability + TINY))
        for step, weight in enumerate(weights):
            expected = total([w * own[step].chance.value(xp) for w, own in zip(weight, steps, strict=True)])
            rows.append(xp.broadcast_to(expected, mixture.log_likelihood.shape))
    return xp.stack(rows).reshape(-1, len(weights), *mixture.log_likelihood.shape)


def score(
    xp: Any,
    evidence: Evidence,
    values: Values,
    mixture: Mixture,
    advantage: Sequence[Array],
    slopes: Mapping[str, Sequence[Array]],
) -> dict[str, Array]:
    """The derivative of each block's log likelihood in each parameter, given the advantages' in the strategy's own.

    It is the choice rule's derivative, averaged over the posterior of the look-ahead. Written out, it compiles and runs
    twice as fast as the automatic one.
    """
    agent, choice, pairs = evidence.agent, mixture.choice, range(len(evidence.pairs))
    by_depth = list(zip(mixture.posterior, mixture.steps, strict=True))
    used = [
        total([weight * own[step].shares[index] for weight, own in by_depth if index in own[step].shares] or [0.0])
        for index, (step, _) in enumerate(evidence.pairs)
    ]
    shape = np.shape(mixture.log_likelihood)
    weight = choose(xp, evidence.answered, xp.stack([xp.broadcast_to(part, shape) for part in used]), 0.0)

    def summed(terms: Sequence[Array]) -> Array:
        return total([row(term, index) for term in terms for index in pairs])

    def along(residuals: Sequence[Array], gains: Sequence[Array]) -> Array:
        return summed([residual * gain for residual, gain in zip(residuals, gains, strict=True)])

    result = {p.name: mixture.posterior[d] - mixture.prior[d] for d, p in enumerate(agent.depth_odds, 1)}
    if choice.lapse is not None:
        chosen, uniform = pick(xp, choice.softmax, evidence.action), pick(xp, choice.uniform, evidence.action)
        weight = weight / pick(xp, choice.probabilities, evidence.action)
        result["lapse"] = summed([weight * (uniform - chosen)])
        weight = weight * (1 - choice.lapse) * chosen
    residuals = [weight * ((evidence.action == index) - p) for index, p in enumerate(choice.softmax[1:], 1)]
    result |= {bias.name: summed([residual]) for bias, residual in zip(agent.biases, residuals, strict=True)}
    result |= {name: values["beta"] * along(residuals, slope) for name, slope in slopes.items()}
    return result | {"beta": along(residuals, advantage)}
