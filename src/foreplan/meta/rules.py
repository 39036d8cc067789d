"""The sequential planners' decisions: given the beliefs so far, which actions get one more sample?"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import erfcx

from foreplan.errors import unknown
from foreplan.meta.beliefs import movement, samples_held
from foreplan.meta.maximum import expected_excess, gain_over_leader


class Situation(NamedTuple):
    """Searches in progress. `left` is (state,): the samples that the budget allows. The others are (state, action)."""

    mean: np.ndarray
    sd: np.ndarray
    noise_sd: np.ndarray
    cost: np.ndarray
    samples: np.ndarray
    left: np.ndarray


Rule = Callable[[Situation], np.ndarray]
"""Marks the actions to sample next, as (state, action). A state with none marked stops."""


def never(now: Situation) -> np.ndarray:
    """Stop after the opening samples."""
    return np.zeros(now.mean.shape, bool)


def online(cost_rule: str) -> Rule:
    """Sample every action once more while the gain in the maximum exceeds the charge for that layer."""
    if cost_rule not in ("layer", "printed"):
        raise unknown("cost_rule", str(cost_rule), ("layer", "printed"))

    def rule(now: Situation) -> np.ndarray:
        gain = gain_over_leader(now.mean, movement(now.sd, samples_held(now.sd, now.noise_sd), 1))
        charge = now.cost * now.samples if cost_rule == "printed" else now.cost
        goes_on = (gain > charge.sum(1)) & (now.left >= now.mean.shape[1])
        return np.broadcast_to(goes_on[:, None], now.mean.shape)

    return rule


def best_first(now: Situation) -> np.ndarray:
    """Sample the action with the highest gain per unit of cost, while that gain exceeds the cost."""
    marked = np.zeros(now.mean.shape, bool)
    if now.mean.shape[1] > 1:
        with np.errstate(over="ignore"):
            worth = gain_per_sample(now) / now.cost
        marked[np.arange(len(worth)), worth.argmax(1)] = (worth.max(1) > 1) & (now.left >= 1)
    return marked


def gain_per_sample(now: Situation) -> np.ndarray:
    """Each action's best gain per sample, over every batch size that the budget allows: the KG* rule."""
    second, first = np.sort(now.mean, axis=1)[:, -2:, None].swapaxes(0, 1)
    gap = np.where(now.mean == first, first - second, first - now.mean)
    held = samples_held(now.sd, now.noise_sd)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        batch = held * np.interp(np.nan_to_num((gap / now.sd) ** 2), *_best_batches())
    # Gain per sample has one peak, so the best whole batch is next to the best real one.
    batches = np.maximum(np.minimum(np.add.outer([0, 1], np.floor(batch)), now.left[:, None]), 1)
    return (expected_excess(-gap, movement(now.sd, held, batches)) / batches).max(0)


@cache
def _best_batches() -> tuple[np.ndarray, np.ndarray]:
    """A table from (gap / sd)² to the best batch size, in units of the samples already held.

    A batch of u such units moves the mean with deviation s = sd·√(u / (1 + u)), and gains s·ψ(z), where z = gap / s and
    ψ(z) = φ(z) − z·Φ(−z). The gain per sample peaks where φ(z) / ψ(z) = 2(1 + u), so each z gives one row. Beyond
    z = 40 the gain underflows.
    """

    def batch(z: np.ndarray) -> np.ndarray:
        return 0.5 / (1 - z * np.sqrt(np.pi / 2) * erfcx(z / np.sqrt(2))) - 1

    z = brentq(batch, 0, 1, xtol=1e-15) + np.geomspace(1e-6, 40, 4000)
    u = batch(z)
    return np.append(0, z * z * u / (1 + u)), np.append(0, u)
