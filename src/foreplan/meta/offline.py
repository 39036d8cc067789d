"""The offline planner: how many samples per action are worth drawing, decided before drawing any."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foreplan.errors import InputError
from foreplan.meta.arguments import CHUNK, chunks, common_shape, not_negative, per_action, positive, whole
from foreplan.meta.beliefs import before_sampling, checked_knowledge, movement, observe, samples_held
from foreplan.meta.maximum import gain_over_leader
from foreplan.meta.peak import find_peak, last_rise

SMALLEST_COST = 1e-15
"""Relative to the largest posterior deviation. A smaller cost is lost in the rounding of the gain."""

LONGEST_CURVES = 50_000_000
"""The most utilities, over all states, that `utility_curve` returns."""


class Optimum(NamedTuple):
    """The top of each state's utility curve: T*, U there, and the gain before costs."""

    samples: np.ndarray
    utility: np.ndarray
    gain: np.ndarray


class _Outlook(NamedTuple):
    """Some states as seen after the myopic sample. `layer_cost` is (state,) and the others are (state, action)."""

    mean: np.ndarray
    sd: np.ndarray
    held: np.ndarray
    layer_cost: np.ndarray


def optimal_samples(
    myopic: ArrayLike,
    cost: ArrayLike,
    *,
    prior_mean: ArrayLike = 0,
    prior_sd: ArrayLike = 1,
    noise_sd: ArrayLike = 1,
    past_mean: ArrayLike | None = None,
    past_count: ArrayLike | None = None,
    past_sd: ArrayLike = 1,
) -> np.ndarray:
    """T*: the smallest number of samples per action, the myopic one included, that maximises expected utility.

    `myopic` holds one sample of each action on its last axis; leading axes are a batch of states, and the result has
    one integer for each. Every other argument broadcasts against it, so it may differ by action, by state or both.

    `cost` is the price of one sample, and `noise_sd` a sample's noise. Values are Normal(`prior_mean`, `prior_sd`²)
    beforehand. `past_count` earlier experiences, each with noise `past_sd`, averaged `past_mean`.
    """
    knowledge = checked_knowledge(prior_mean, prior_sd, past_mean, past_count, past_sd)
    return _optimum(_checked(myopic, cost, noise_sd) | knowledge).samples


def optimum(
    myopic: ArrayLike,
    cost: ArrayLike,
    *,
    prior_mean: ArrayLike = 0,
    prior_sd: ArrayLike = 1,
    noise_sd: ArrayLike = 1,
    past_mean: ArrayLike | None = None,
    past_count: ArrayLike | None = None,
    past_sd: ArrayLike = 1,
) -> Optimum:
    """`optimal_samples`, with the utility and the gain at T*."""
    knowledge = checked_knowledge(prior_mean, prior_sd, past_mean, past_count, past_sd)
    return _optimum(_checked(myopic, cost, noise_sd) | knowledge)


def utility_curve(
    myopic: ArrayLike,
    cost: ArrayLike,
    max_samples: int | None = None,
    *,
    prior_mean: ArrayLike = 0,
    prior_sd: ArrayLike = 1,
    noise_sd: ArrayLike = 1,
    past_mean: ArrayLike | None = None,
    past_count: ArrayLike | None = None,
    past_sd: ArrayLike = 1,
) -> np.ndarray:
    """U_T for T = 1 to `max_samples`, on the last axis. The other parameters are those of `optimal_samples`.

    By default the curve runs to a point beyond which it only falls, in every state.
    """
    arrays = _checked(myopic, cost, noise_sd) | checked_knowledge(prior_mean, prior_sd, past_mean, past_count, past_sd)
    shape = common_shape(arrays)
    if max_samples is None:
        rises = (last_rise(seen.sd, seen.held, seen.layer_cost).max() for _, seen in _outlooks(arrays, shape))
        max_samples = 1 + int(max(rises, default=0))
    length, states = whole("max_samples", max_samples, 1), math.prod(shape[:-1])
    if length * states > LONGEST_CURVES:
        raise InputError(
            f"{states:,} curves of {length:,} points exceed the limit of {LONGEST_CURVES:,} utilities. "
            "Lower max_samples, or pass fewer states."
        )
    curves = np.empty((states, length))
    step = max(1, CHUNK // shape[-1])
    for rows, seen in _outlooks(arrays, shape):
        cells = curves[rows].reshape(-1)
        for first in range(0, cells.size, step):
            state, further = np.divmod(np.arange(first, min(first + step, cells.size)), length)
            gain = gain_over_leader(seen.mean[state], movement(seen.sd[state], seen.held[state], further[:, None]))
            cells[first : first + step] = gain - seen.layer_cost[state] * (further + 1)
    return curves.reshape(*shape[:-1], length)


def _checked(myopic: ArrayLike, cost: ArrayLike, noise_sd: ArrayLike) -> dict[str, np.ndarray]:
    return {
        "myopic": per_action("myopic", myopic),
        "cost": positive("cost", cost),
        "noise_sd": not_negative("noise_sd", noise_sd),
    }


def _outlooks(arrays: Mapping[str, np.ndarray], shape: tuple[int, ...]) -> Iterator[tuple[slice, _Outlook]]:
    for rows, chunk in chunks(arrays, shape):
        mean, sd = observe(before_sampling(chunk), chunk["myopic"], 1, chunk["noise_sd"])
        if shape[-1] == 1:
            sd = np.zeros_like(sd)  # with no choice to make, there is nothing worth learning
        layer_cost = chunk["cost"].sum(1)
        if (layer_cost < SMALLEST_COST * shape[-1] * sd.max(1)).any():
            raise InputError(
                f"cost must be at least {SMALLEST_COST:g} times the largest posterior deviation of its state: "
                "a smaller one is lost in rounding."
            )
        yield rows, _Outlook(mean, sd, samples_held(sd, chunk["noise_sd"]), layer_cost)


def _optimum(arrays: Mapping[str, np.ndarray]) -> Optimum:
    shape = common_shape(arrays)
    states = math.prod(shape[:-1])
    samples, utility, gain = np.empty(states, np.int64), np.empty(states), np.empty(states)
    for rows, seen in _outlooks(arrays, shape):
        further, gain[rows] = find_peak(*seen)
        samples[rows] = further + 1
        utility[rows] = gain[rows] - seen.layer_cost * samples[rows]
    return Optimum(*(field.reshape(shape[:-1])[()] for field in (samples, utility, gain)))
