"""Who is simulated: parameters that were set or drawn from a plausible population, and planted differences in depth."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from foreplan.agents import PARTS, Agent, Parameter
from foreplan.errors import InputError, unknown

PLAUSIBLE = {
    "beta": (0.55, 0.35),
    "theta": (0.0, 0.4),
    "kappa": (-2.5, 1.2),
    "alpha": (-3.0, 1.0),
    "lapse": (-3.0, 0.7),
    "breadth": (0.8, 0.3),
    "late": (0.25, 0.15),
    "surprise": (-0.3, 0.2),
    "sticky": (0.1, 0.35),
    "loss": (0.25, 0.2),
    "depth2": (0.0, 0.9),
    "depth3": (0.7, 1.2),
}
"""Mean and spread on the unconstrained scale, near those of real adults. Others get half their prior's width."""

CENSUS = 20_000
"""Agents over whom a planted effect is calibrated."""


class Planted(NamedTuple):
    """A difference in steps from `score` 0 to `score` 1. The score broadcasts to (session, participant, block)."""

    name: str
    steps: float
    score: np.ndarray


def check_settings(agent: Agent, settings: Mapping[str, float]) -> None:
    bounds = {parameter.name: parameter.bounds for parameter in agent.parameters}
    bounds |= {"depth": (agent.depths[0], agent.depths[-1])} if agent.strategy.plans else {}
    for name, value in settings.items():
        if name not in bounds:
            raise unknown(f"parameter of {agent.name}:", name, bounds or ["none"])
        if not (np.isfinite(value) and bounds[name][0] <= value <= bounds[name][1]):
            raise InputError(
                f"{name} must be a finite number from {bounds[name][0]} to {bounds[name][1]}, not {value}."
            )
    if "depth" in settings and any(parameter.name in settings for parameter in agent.depth_odds):
        raise InputError("Set either depth or the log odds of depths, not both.")


def draw_values(
    parameters: tuple[Parameter, ...], settings: Mapping[str, float], count: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Each parameter for `count` agents."""
    values = {}
    for parameter in parameters:
        is_usual = parameter.name in PLAUSIBLE and (
            parameter.name not in PARTS or parameter in PARTS[parameter.name].parameters
        )
        mean, sd = PLAUSIBLE[parameter.name] if is_usual else (parameter.prior.mean, parameter.prior.sd / 2)
        drawn = parameter.natural(np, rng.normal(mean, sd, count))
        values[parameter.name] = (
            np.full(count, float(settings[parameter.name])) if parameter.name in settings else drawn
        )
    return values


def planted_depths(
    agent: Agent,
    settings: Mapping[str, float],
    planted: list[Planted],
    horizon: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Axes (session, participant, block, depth), the first and third of length 1 where nothing varies over them."""
    if "depth" in settings:
        mean = np.full((1, count, 1), settings["depth"]) + sum(effect.steps * effect.score for effect in planted)
        if not agent.depths[0] - 1e-9 <= mean.min() <= mean.max() <= agent.depths[-1] + 1e-9:
            raise InputError(
                f"With these effects depth would run from {mean.min():g} to {mean.max():g}, "
                f"outside {agent.depths[0]} to {agent.depths[-1]}."
            )
        return np.stack([np.interp(mean, agent.depths, indicator) for indicator in np.eye(len(agent.depths))], -1)
    odds = _log_odds(agent, settings, count, rng)
    tilts = _tilts(agent, _log_odds(agent, settings, CENSUS, rng), planted, horizon)
    tilt = np.zeros((1, 1, 1)) + sum(size * (effect.score - 0.5) for size, effect in zip(tilts, planted, strict=True))
    return _tilted(odds[:, None], tilt)


def _log_odds(agent: Agent, settings: Mapping[str, float], count: int, rng: np.random.Generator) -> np.ndarray:
    return np.stack([np.zeros(count), *draw_values(agent.depth_odds, settings, count, rng).values()], -1)


def _tilted(odds: np.ndarray, tilt: np.ndarray) -> np.ndarray:
    from scipy.special import softmax

    return softmax(odds + tilt[..., None] * np.arange(odds.shape[-1]), -1)


def _tilts(agent: Agent, census: np.ndarray, planted: list[Planted], horizon: np.ndarray) -> np.ndarray:
    """How far to tilt the log odds toward depth so that each effect, averaged over the population, has its size."""
    if not planted:
        return np.zeros(0)
    from scipy.optimize import root

    columns = np.broadcast_arrays(horizon, *(effect.score for effect in planted))
    cases, counts = np.unique(np.reshape(columns, (len(columns), -1)).T, axis=0, return_counts=True)
    capped = np.minimum(agent.depths, cases[:, :1])

    def mean_depth(tilts: np.ndarray, index: int, score: float) -> float:
        scores = np.where(np.arange(len(planted)) == index, score, cases[:, 1:])
        return (_tilted(census[:, None], (scores - 0.5) @ tilts).mean(0) * capped).sum(-1) @ counts / counts.sum()

    def misses(tilts: np.ndarray) -> list[float]:
        return [mean_depth(tilts, i, 1) - mean_depth(tilts, i, 0) - effect.steps for i, effect in enumerate(planted)]

    solution = root(misses, np.zeros(len(planted)))
    if not np.abs(solution.fun).max() < 1e-3:
        raise InputError(f"Effects of that size do not fit between depths {agent.depths[0]} and {agent.depths[-1]}.")
    return solution.x
