"""Depth in parts of a participant's blocks, each estimated as if another person had played it.

The blocks of one fit share their participant's parameters, so two halves of that fit agree far better than two
measurements would. Here every part has parameters of its own, and only the population links them. The parts are fitted
by their posterior modes, and the population by expectation–maximisation, in a fraction of the sampler's time.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from foreplan.agents import Agent
from foreplan.data import Study
from foreplan.model.evidence import Evidence, gather, plan, python_scan
from foreplan.model.layout import Layout, lay_out
from foreplan.model.likelihood import mix, score

ROUNDS = 20
SETTLED = 0.002
"""In steps: the root mean square change of the parts' depths from one round to the next, at which they end."""
NUDGE = 1e-5
LONGEST_STEP = 1.0
AT_ONCE = 256
"""Participants who are evaluated together, which bounds the memory."""


class Share(NamedTuple):
    """Some participants' blocks. `part` has the axes (participant, slot), and `capped` (depth, block)."""

    layout: Layout
    evidence: Evidence
    part: np.ndarray
    capped: np.ndarray


def _shares(study: Study, agent: Agent, part: np.ndarray) -> Iterator[Share]:
    done, chunk = 0, pd.factorize(study.trials["participant"])[0] // AT_ONCE
    for _, trials in study.trials.groupby(chunk):
        some = replace(study, trials=trials.reset_index(drop=True))
        layout = lay_out(some, in_order=agent.strategy.memory is not None)
        capped = np.minimum(np.array(agent.depths)[:, None], some.blocks["steps"].to_numpy(int))
        yield Share(layout, gather(some, layout, agent), layout.spread(part[done:]), capped)
        done += len(some.blocks)


def _evaluate(share: Share, z: np.ndarray) -> np.ndarray:
    """A row of the blocks' depths, and then the gradient of their log likelihoods in each column of z."""
    layout, evidence, part, capped = share
    values, rates = {}, {}
    for parameter, own in zip(evidence.agent.parameters, z.T, strict=True):
        here, near = parameter.natural(np, own), parameter.natural(np, own + NUDGE)
        values[parameter.name], rates[parameter.name] = here[part], ((near - here) / NUDGE)[part]
    advantage, slopes = plan(np, python_scan, evidence, values), {}
    for name in (own.name for own in evidence.agent.strategy.parameters):
        moved = plan(np, python_scan, evidence, values | {name: values[name] + NUDGE})
        slopes[name] = [(after - before) / NUDGE for before, after in zip(advantage, moved, strict=True)]
    mixture = mix(np, evidence, values, advantage)
    gradient = score(np, evidence, values, mixture, advantage, slopes)
    depth = sum(layout.collect(chance) * steps for chance, steps in zip(mixture.posterior, capped, strict=True))
    return np.array([depth, *(layout.collect(gradient[name] * rate) for name, rate in rates.items())])


def part_depths(study: Study, agent: Agent, part: np.ndarray) -> np.ndarray:
    """The posterior mean depth of each row of `study.blocks`, given a number for the part that it belongs to."""
    _, part, sizes = np.unique(part, return_inverse=True, return_counts=True)
    shares, parameters = list(_shares(study, agent, part)), agent.parameters

    def evaluate(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = np.hstack([_evaluate(share, z) for share in shares])
        return rows[0], rows[1:]

    prior_mean, prior_sd, scale = np.array([own.prior for own in parameters], float).T
    mean, variance, z = prior_mean, scale**2, np.tile(prior_mean, (len(sizes), 1))
    depth, gradient = evaluate(z)
    last_step, stride = np.zeros_like(z), np.ones((len(z), 1))
    for _ in range(ROUNDS):
        # The outer products of the blocks' gradients stand in for the curvature.
        slope = np.array([np.bincount(part, own) for own in gradient]).T
        curvature = np.array([[np.bincount(part, own * other) for own in gradient] for other in gradient]).T
        covariance = np.linalg.inv(curvature + np.diag(1 / variance))
        step = np.einsum("pij,pj->pi", covariance, slope - (z - mean) / variance)
        overshot = (step * last_step).sum(1, keepdims=True) < 0
        stride = np.where(overshot, stride / 2, np.minimum(1, stride * 1.5))
        last_step = stride * step / np.maximum(1, np.abs(step).max(1, keepdims=True) / LONGEST_STEP)
        z = z + last_step
        mean = (z.sum(0) / variance + prior_mean / prior_sd**2) / (len(z) / variance + 1 / prior_sd**2)
        variance = ((z - mean) ** 2 + np.einsum("pii->pi", covariance)).mean(0)
        before, (depth, gradient) = depth, evaluate(z)
        if np.sqrt(np.mean((np.bincount(part, depth - before) / sizes) ** 2)) < SETTLED:
            break
    return depth
