"""How much the choices in a block are expected to tell about depth and strategy."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from foreplan.agents.policies import Batch, Policy

PATHS = 256
"""Paths through a block up to which all are followed. Of more, a weighted sample of about this size is."""


class Paths(NamedTuple):
    """Ways to play blocks. A path's probability is `weight` times the `likelihood` of its choices.

    `likelihood` has the axes (strategy, depth, path, person). Scaling it to a mean of 1 keeps it from underflowing,
    and makes `weight` the probability of the path if all strategies, depths and people are equally likely.
    """

    row: np.ndarray
    state: np.ndarray
    weight: np.ndarray
    likelihood: np.ndarray

    def take(self, index: np.ndarray) -> "Paths":
        return Paths(self.row[index], self.state[index], self.weight[index], self.likelihood[:, :, index])


class Information(NamedTuple):
    """What a block's choices are expected to tell. Arrays have the rows on their last axis.

    `depth`, for each strategy, is the variance of depth that they explain. That is their Fisher information about a
    lean toward deeper planning; mutual information would also prize blocks that set depth 2 against both 1 and 3, which
    say nothing about a mean. `strategy` is mutual information in bits, and `pairs` the same for each two strategies.
    """

    depth: np.ndarray
    strategy: np.ndarray
    pairs: np.ndarray


def follow(
    batch: Batch, steps: int, policies: Sequence[Policy], depths: Sequence[int], rng: np.random.Generator
) -> Paths:
    """The paths through each row's first `steps`. The policies, one for each strategy, have an axis of people."""
    count = len(batch.rows)
    paths = Paths(np.arange(count), batch.start, np.ones(count), np.ones((1, 1, count, 1)))
    for step in range(steps):
        rules = batch.at(step)
        parent, action = np.nonzero(rules.available[batch.problem[paths.row], paths.state])
        paths = paths.take(parent)
        cell = (batch.problem[paths.row], paths.state, action)
        likelihood = paths.likelihood * np.array([[policy(d, step)[cell] for d in depths] for policy in policies])
        mean = likelihood.mean((0, 1, 3))
        likelihood /= np.maximum(mean, np.finfo(float).tiny)[:, None]
        paths = Paths(paths.row, paths.state, paths.weight * mean, likelihood)
        if step + 1 < steps:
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


def information(paths: Paths, prior: np.ndarray, depths: np.ndarray) -> Information:
    """Averaged over people whose parameters are known. `prior` is (depth, person); strategies are equally likely."""

    def by_row(by_person: np.ndarray) -> np.ndarray:
        return np.maximum(np.bincount(paths.row, paths.weight * by_person.mean(-1)), 0)

    def bits(chances: np.ndarray) -> np.ndarray:
        return by_row(_x_log_x(chances).mean(0) - _x_log_x(chances.mean(0)))

    chance = np.einsum("sdpk,dk->spk", paths.likelihood, prior)
    shift = np.einsum("sdpk,dk->spk", paths.likelihood, prior * (depths[:, None] - depths @ prior))
    depth = np.array([by_row(explained) for explained in shift**2 / np.maximum(chance, np.finfo(float).tiny)])
    pairs = [bits(chance[list(pair)]) for pair in combinations(range(len(chance)), 2)]
    return Information(depth, bits(chance), np.reshape(pairs, (-1, depth.shape[1])))


def _x_log_x(x: np.ndarray) -> np.ndarray:
    return x * np.log2(np.maximum(x, np.finfo(float).tiny))
