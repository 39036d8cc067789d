"""The one loop that draws samples, updates beliefs and consults a rule, for one search or for many side by side."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from foreplan.meta.beliefs import Beliefs, observe
from foreplan.meta.rules import Rule, Situation

OPENING_DEGREES = 8
"""When the noise is unknown, the opening rounds go on until its estimate has this many degrees of freedom."""

POOLED_DEGREES = 10
"""The weight, in degrees of freedom, of the pooled noise in each action's own estimate."""

Draw = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""One sample for each pair of a state's and an action's index."""


class _Tally(NamedTuple):
    """The samples so far, as (state, action): their number, mean, and sum of squared deviations from it."""

    samples: np.ndarray
    mean: np.ndarray
    squares: np.ndarray

    def add(self, where: tuple[np.ndarray, np.ndarray], values: np.ndarray) -> None:
        surprise = values - self.mean[where]
        self.samples[where] += 1
        self.mean[where] += surprise / self.samples[where]
        self.squares[where] += surprise * (values - self.mean[where])


def search(
    rule: Rule, draw: Draw, prior: Beliefs, noise_sd: np.ndarray | None, cost: np.ndarray, budget: float = math.inf
) -> Situation:
    """Sample every action, then follow `rule` until it stops.

    Arrays are (state, action). Without `noise_sd`, the noise is estimated from the samples.
    """
    states, actions = cost.shape
    tally = _Tally(np.zeros(cost.shape, np.int64), np.zeros(cost.shape), np.zeros(cost.shape))

    def situation(rows: np.ndarray) -> Situation:
        seen = _Tally(*(field[rows] for field in tally))
        before = Beliefs(prior.mean[rows], prior.sd[rows])
        noise = _estimate_noise(seen, before.sd) if noise_sd is None else noise_sd[rows]
        mean, sd = observe(before, seen.mean, seen.samples, noise)
        return Situation(mean, sd, noise, cost[rows], seen.samples, budget - seen.samples.sum(1))

    def sample(rows: np.ndarray, marked: np.ndarray) -> None:
        row, action = np.nonzero(marked)
        tally.add((rows[row], action), draw(rows[row], action))

    live = everyone = np.arange(states)
    opening = 1 + math.ceil(OPENING_DEGREES / actions) if noise_sd is None and actions > 1 else 1
    for _ in range(int(min(opening, budget / actions))):
        sample(live, np.ones(cost.shape, bool))
    while (marked := rule(situation(live))).any():
        sample(live, marked)
        live = live[marked.any(1)]
    return situation(everyone)


def _estimate_noise(seen: _Tally, prior_sd: np.ndarray) -> np.ndarray:
    """Each action's sample deviation, shrunk towards the one pooled over its state's actions.

    A run of identical samples, which is common with win-or-lose rollouts, must not pass for certainty. Until an action
    has varied, one imagined deviation stands in: as large as the spread between the actions, or else as the prior's.
    """
    degrees = seen.samples - 1
    squares = seen.squares.sum(1)
    between = (seen.mean - seen.mean[:, :1]).var(1)
    imagined = np.where(between > 0, between, np.where(np.isinf(prior_sd), 0, prior_sd).max(1) ** 2)
    pooled = np.where(squares > 0, squares, imagined) / (degrees.sum(1) + (squares == 0))
    return np.sqrt((seen.squares + POOLED_DEGREES * pooled[:, None]) / (degrees + POOLED_DEGREES))
