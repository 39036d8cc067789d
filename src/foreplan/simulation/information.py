"""How much the choices in a block are expected to tell about depth and strategy."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from foreplan.simulation.policies import Batch, Policy

PATHS = 256
"""Paths through a block up to which all are followed. Of more, a weighted sample of about this size is."""


class Paths(NamedTuple):
    """Ways to play blocks. A path's probability is `weight` times the `likelihood` of its choices.

    `likelihood` has the axes (strategy, depth, path, person). Scaling it to a mean of 1 keeps it from underflowing, and
    makes `weight` the probability of the path when strategy, depth and person are unknown.
    """

    row: np.ndarray
    state: np.ndarray
    weight: np.ndarray
    likelihood: np.ndarray

    def take(self, index: np.ndarray) -> "Paths":
        return Paths(self.row[index], self.state[index], self.weight[index], self.likelihood[:, :, index])


class Information(NamedTuple):
    """Mutual information with a block's choices, in bits, for each row. `pairs` has each pair of strategies first."""

    depth: np.ndarray
    strategy: np.ndarray
    pairs: np.ndarray


def follow(batch: Batch, policies: Sequence[Policy], depths: Sequence[int], rng: np.random.Generator) -> Paths:
    """The paths through each row. The policies, one for each strategy, have an axis of people."""
    count = len(batch.rows)
    paths = Paths(np.arange(count), batch.start, np.ones(count), np.ones((1, 1, count, 1)))
    for step in range(batch.horizon):
        rules = batch.at(step)
        parent, action = np.nonzero(rules.available[batch.problem[paths.row], paths.state])
        paths = paths.take(parent)
        cell = (batch.problem[paths.row], paths.state, action)
        likelihood = paths.likelihood * np.array([[policy(d, step)[cell] for d in depths] for policy in policies])
        mean = likelihood.mean((0, 1, 3))
        likelihood /= np.maximum(mean, np.finfo(float).tiny)[:, None]
        paths = Paths(paths.row, paths.state, paths.weight * mean, likelihood)
        if step + 1 < batch.horizon:
            parent, outcome = np.nonzero(rules.probability[cell])
            weight = paths.weight[parent] * rules.probability[cell][parent, outcome]
            kept, weight = _thin(paths.row[parent], weight, rng)
            paths = paths.take(parent[kept])._replace(
                state=rules.next_state[cell][parent, outcome][kept], weight=weight
            )
    return paths


def _thin(row: np.ndarray, weight: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Keep a systematic sample of a crowded row's paths, weighted so that sums stay unbiased (Horvitz and Thompson)."""
    crowded = np.bincount(row)[row] > PATHS
    chance = np.where(crowded, np.minimum(PATHS * weight / np.bincount(row, weight)[row], 1), 1)
    drawn = np.diff(np.floor(rng.random() + np.cumsum(chance % 1)), prepend=0) > 0
    kept = np.flatnonzero(drawn | (chance == 1))
    return kept, weight[kept] / chance[kept]


def information(paths: Paths) -> Information:
    """About depth, for a known person and strategy; and about strategy, for a known person and an unknown depth.

    All depths and all strategies are equally likely beforehand.
    """

    def bits(likelihood: np.ndarray) -> np.ndarray:
        """Of the hypotheses on the first axis. Others that come before (path, person) are averaged over."""
        gap = _x_log_x(likelihood).mean(0) - _x_log_x(likelihood.mean(0))
        by_path = gap.mean(-1).reshape(-1, len(paths.row)).mean(0)
        return np.maximum(np.bincount(paths.row, paths.weight * by_path), 0)

    by_strategy = paths.likelihood.mean(1)
    pairs = [bits(by_strategy[list(pair)]) for pair in combinations(range(len(by_strategy)), 2)]
    depth = bits(paths.likelihood.swapaxes(0, 1))
    return Information(depth, bits(by_strategy), np.reshape(pairs, (-1, len(depth))))


def _x_log_x(x: np.ndarray) -> np.ndarray:
    return x * np.log2(np.maximum(x, np.finfo(float).tiny))
