"""The planners on simulated states, drawn from the model that they assume."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foreplan.errors import InputError, unknown
from foreplan.meta import rules
from foreplan.meta.arguments import chunks, common_shape, finite, not_negative, positive, require, whole
from foreplan.meta.beliefs import Beliefs, observe
from foreplan.meta.maximum import expected_max
from foreplan.meta.offline import optimal_samples
from foreplan.meta.sampling import search

RULES = {"online": rules.online("layer"), "online-printed": rules.online("printed"), "best-first": rules.best_first}
PLANNERS = ("offline", *RULES)

MOST_VALUES = 50_000_000
"""The most states × actions in one simulation."""


class Simulation(NamedTuple):
    """One row per state. The first three are (state, action): true values, first samples, and samples spent.

    `regret` is the best true value less the chosen one. `net_utility` is the chosen one less the cost of all samples.
    """

    values: np.ndarray
    myopic: np.ndarray
    samples: np.ndarray
    action: np.ndarray
    regret: np.ndarray
    net_utility: np.ndarray


def simulate(
    planner: str,
    actions: int,
    cost: ArrayLike,
    *,
    states: int = 10_000,
    prior_mean: ArrayLike = 0,
    prior_sd: ArrayLike = 1,
    noise_sd: ArrayLike = 1,
    past_rate: ArrayLike = 0,
    past_sd: ArrayLike = 1,
    seed: int = 0,
) -> Simulation:
    """Run "offline", "online", "online-printed" or "best-first" on states drawn from the prior.

    Each action has Poisson(`past_rate`) past experiences. Parameters broadcast to (states, actions). With the same seed
    and parameters, all planners and costs meet the same true values, past and myopic samples.
    """
    if planner not in PLANNERS:
        raise unknown("planner", str(planner), PLANNERS)
    shape = whole("states", states, 1), whole("actions", actions, 1)
    if shape[0] * shape[1] > MOST_VALUES:
        raise InputError(f"states × actions must be at most {MOST_VALUES:,}, but it is {shape[0] * shape[1]:,}.")
    rate = not_negative("past_rate", past_rate)
    arrays = {
        "cost": positive("cost", cost),
        "prior_mean": finite("prior_mean", prior_mean),
        "prior_sd": not_negative("prior_sd", prior_sd),
        "noise_sd": not_negative("noise_sd", noise_sd),
        "past_rate": require("past_rate", rate, rate <= 1e15, "at most 1e15"),
        "past_sd": not_negative("past_sd", past_sd),
    }
    for name, array in arrays.items():
        if common_shape({"(states, actions)": np.broadcast_to(0, shape), name: array}) != shape:
            raise InputError(f"{name} has shape {array.shape}, which does not fit (states, actions) = {shape}.")
    world, planning = np.random.default_rng(whole("seed", seed, 0)).spawn(2)
    parts = [_simulate(planner, chunk, world, planning) for _, chunk in chunks(arrays, shape)]
    return Simulation(*map(np.concatenate, zip(*parts, strict=True)))


def best_fixed(actions: int, cost: float) -> tuple[int, float]:
    """The best T for an agent that spends the same in every state, and its exact net utility, at unit parameters."""
    top = float(expected_max(np.zeros(actions), 1))
    samples = np.arange(1, 3 + int(np.sqrt(top / (2 * cost * actions))))  # the gain's slope is below top / 2T²
    net = top * np.sqrt(samples / (samples + 1)) - cost * actions * samples
    return int(samples[net.argmax()]), float(net.max())


def _simulate(
    planner: str, given: Mapping[str, np.ndarray], world: np.random.Generator, planning: np.random.Generator
) -> Simulation:
    cost, noise_sd = given["cost"], given["noise_sd"]
    value_z, myopic_z, past_z = world.standard_normal((3, *cost.shape))
    values = given["prior_mean"] + given["prior_sd"] * value_z
    myopic = values + noise_sd * myopic_z
    past_count = world.poisson(given["past_rate"])
    past_mean = values + given["past_sd"] * past_z / np.sqrt(np.maximum(past_count, 1))
    prior = observe(Beliefs(given["prior_mean"], given["prior_sd"]), past_mean, past_count, given["past_sd"])

    if planner == "offline":
        best = optimal_samples(myopic, cost, prior_mean=prior.mean, prior_sd=prior.sd, noise_sd=noise_sd)
        samples = np.broadcast_to(best[:, None], cost.shape)
        errors = myopic_z + np.sqrt(samples - 1) * planning.standard_normal(cost.shape)
        mean = observe(prior, values + noise_sd * errors / samples, samples, noise_sd).mean
    else:
        opening = [myopic.ravel()]

        def draw(state: np.ndarray, action: np.ndarray) -> np.ndarray:
            return opening.pop() if opening else planning.normal(values[state, action], noise_sd[state, action])

        end = search(RULES[planner], draw, prior, noise_sd, cost)
        mean, samples = end.mean, end.samples

    action = mean.argmax(1)
    chosen = values[np.arange(len(values)), action]
    return Simulation(values, myopic, samples, action, values.max(1) - chosen, chosen - (cost * samples).sum(1))
