"""The expected maximum of independent normal variables.

Put the highest mean at 0, and call that action the leader. The gain, E[max] less the highest mean, is how far the best
rival is expected to overtake it:

    gain = ∫ P(leader < x) · P(some rival > x) dx

The integrand is positive, so nothing cancels. Left of a point `start` the maximum almost never lies, and there the
integral has a closed form. Every action that still matters at `start` ends within about 17 of its own deviations of it.
So Gauss-Legendre panels march to the right, each as wide as the narrowest action still in play allows, and resolve
deviations that are any number of orders of magnitude apart.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri, roots_legendre

from foreplan.meta.arguments import chunks, common_shape, finite, not_negative, per_action

NEGLIGIBLE = 1e-15
"""The probability left out in each tail."""

PANEL_WIDTH = 13.0
"""In deviations of the narrowest action in play."""

BLOCK = 1024
"""How many (state, action) pairs meet the nodes at once: few enough to stay in the processor's cache."""


def expected_max(means: ArrayLike, sds: ArrayLike) -> np.ndarray:
    """E[max] of independent normal variables, which lie on the last axis. Leading axes are a batch.

    The arguments broadcast against each other, and deviations may be zero.
    """
    return expected_gain(means, sds) + np.atleast_1d(np.asarray(means, dtype=float)).max(-1)


def expected_gain(means: ArrayLike, sds: ArrayLike) -> np.ndarray:
    """`expected_max` less the highest mean, computed without that subtraction: the value of learning the outcomes."""
    arrays = {"means": finite("means", means), "sds": not_negative("sds", sds)}
    if arrays["means"].shape[-1:] in ((), (1,)) and arrays["sds"].ndim:  # one mean for all, so sds lists the actions
        arrays = dict(reversed(arrays.items()))
    per_action(*next(iter(arrays.items())))
    shape = common_shape(arrays)
    result = np.empty(shape[:-1])
    for rows, chunk in chunks(arrays, shape):
        result.reshape(-1)[rows] = gain_over_leader(chunk["means"], chunk["sds"])
    return result[()]


def expected_excess(mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """E[max(X, 0)] for X ~ Normal(mean, sd²), element by element."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore", under="ignore"):
        z = np.fmin(np.abs(mean) / sd, 40.0)  # fmin also replaces the NaN of 0/0
        return np.maximum(mean, 0) + sd * np.maximum(np.exp(-z * z / 2) / np.sqrt(2 * np.pi) - z * ndtr(-z), 0)


def gain_over_leader(means: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """`expected_gain` of checked arrays: (state, action) → (state,)."""
    states, actions = means.shape
    if actions == 1:
        return np.zeros(states)
    if actions == 2:
        return expected_excess(-np.abs(means[:, 0] - means[:, 1]), np.hypot(sds[:, 0], sds[:, 1]))

    leader = np.arange(states), means.argmax(1)
    means = means - means[leader][:, None]
    leader_sd = sds[leader]
    start = _start(means, sds)
    ends = means - ndtri(NEGLIGIBLE / actions) * sds
    is_rival = np.arange(actions) != leader[1][:, None]
    stop = np.where(is_rival, ends, -np.inf).max(1)

    nodes, weights = _panel(actions)
    gain = np.where(stop >= start, expected_excess(start, leader_sd), 0.0)
    with np.errstate(divide="ignore", over="ignore", under="ignore"):
        while (rows := np.flatnonzero(start < stop)).size:
            left = start[rows]
            in_play = ends[rows] > left[:, None]
            narrowest = np.where(in_play, sds[rows], np.inf).min(1)
            start[rows] = np.minimum(left + PANEL_WIDTH * narrowest, stop[rows])
            width = start[rows] - left
            x = left[:, None] + width[:, None] * nodes
            overtaken = _any_above(x, means[rows], sds[rows], in_play & is_rival[rows])
            # A certain leader lies left of every node: x > 0 there, and x / tiny is as good as infinite.
            behind = ndtr(x / np.maximum(leader_sd[rows, None], np.finfo(float).smallest_subnormal))
            gain[rows] += width * (behind * overtaken * weights).sum(1)
    return gain


@cache
def _panel(actions: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights on [0, 1]. The maximum of many actions has a sharper distribution, so it gets more nodes."""
    nodes, weights = roots_legendre(max(50, round(28 + 7 * np.log2(actions))))
    return (nodes + 1) / 2, weights / 2


@cache
def _crowds(actions: int) -> tuple[np.ndarray, np.ndarray]:
    """Crowd sizes j, and for each the z such that j standard normals almost never all fall below it."""
    sizes = 2 ** np.arange(actions.bit_length())
    return sizes, ndtri(NEGLIGIBLE ** (1 / sizes))


def _start(means: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """A point, as far right as is easily shown, that the maximum almost never falls below."""
    floors = [np.sort(means + z * sds, axis=1)[:, -size] for size, z in zip(*_crowds(means.shape[1]), strict=True)]
    return np.max(floors, axis=0)


def _any_above(x: np.ndarray, means: np.ndarray, sds: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """P(some counted action > x), where x is (state, node) and the others are (state, action)."""
    log_none_above = np.zeros_like(x)
    all_states, all_actions = np.nonzero(counted)
    for first in range(0, len(all_states), BLOCK):
        pairs = state, _ = all_states[first : first + BLOCK], all_actions[first : first + BLOCK]
        terms = means[pairs][:, None] - x[state]
        terms /= sds[pairs][:, None]
        np.log1p(np.negative(ndtr(terms, out=terms), out=terms), out=terms)
        heads = np.flatnonzero(np.concatenate(([True], state[1:] != state[:-1])))
        log_none_above[state[heads]] += np.add.reduceat(terms, heads)
    return -np.expm1(log_none_above)
