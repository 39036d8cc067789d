"""What a design is judged by, block by block."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from foreplan.agents import Agent
from foreplan.agents.gains import expected_gain, first_values, reference_policy, references
from foreplan.agents.policies import Batch, batches, make_policy
from foreplan.parallel import side_by_side
from foreplan.study_design.block_information import PATHS, follow, information
from foreplan.study_design.people import CENSUS, draw_values

PEOPLE = 12
"""The plausible participants over whom scores are averaged."""
CHUNK = 1_000_000
"""The `work` that is held in memory at once."""


class Scores(NamedTuple):
    """Arrays with an entry for each block on their last axis. See docs/designs.md for the definitions.

    Some have another axis before it: of strategies (`depth_information`), of pairs of them, of depths, or of actions.
    """

    depth_information: np.ndarray
    strategy_information: np.ndarray
    pair_information: np.ndarray
    pair_separates: np.ndarray
    difficulty: np.ndarray
    margin: np.ndarray
    random: np.ndarray
    optimal: np.ndarray
    gain_at_depth: np.ndarray
    best_action: np.ndarray


def panel(agents: Sequence[Agent], count: int) -> dict[str, np.ndarray]:
    """Fixed people who cover the plausible population evenly: a Latin hypercube of its quantiles."""
    rng = np.random.default_rng(0)
    parameters = {parameter.name: parameter for agent in agents for parameter in agent.parameters}
    census = draw_values(tuple(parameters[name] for name in sorted(parameters)), {}, CENSUS, rng)
    return {name: np.quantile(drawn, (rng.permutation(count) + 0.5) / count) for name, drawn in census.items()}


def typical_values(agents: Sequence[Agent]) -> dict[str, float]:
    """The median of each parameter in the plausible population, except for choice noise, biases and depth."""
    absent = {"beta", *(parameter.name for parameter in (*agents[0].biases, *agents[0].depth_odds))}
    return {name: float(f"{value.item():.2g}") for name, value in panel(agents, 1).items() if name not in absent}


def work(agents: Sequence[Agent], horizon: int) -> int:
    """Roughly how many probabilities it takes to score one block for one person."""
    task, hypotheses = agents[0].task, len(agents) * len(agents[0].depths)
    paths = 1 if task.sliding else min((2 * len(task.actions)) ** (horizon - 1), PATHS)
    return hypotheses * horizon * len(task.actions) * (len(task.states) + paths)


def score_blocks(agents: Sequence[Agent], blocks: pd.DataFrame) -> Scores:
    """Score every row of `blocks` for telling these agents, and their depths, apart."""
    task, rng = agents[0].task, np.random.default_rng(0)
    people, typical = panel(agents, PEOPLE), typical_values(agents)
    size = max(CHUNK // work(agents, int(blocks["steps"].max())), 1)

    def scored(first: int, batch: Batch, rng: np.random.Generator) -> tuple[np.ndarray, Scores]:
        return first + batch.rows, _score(agents, people, typical, batch, rng)

    cases = (
        (first, batch, *rng.spawn(1))
        for first in range(0, len(blocks), size)
        for batch in batches(task, blocks.iloc[first : first + size])
    )
    rows, parts = zip(*side_by_side(scored, cases), strict=True)
    order = np.argsort(np.concatenate(rows))
    return Scores(*(np.concatenate(arrays, -1)[..., order] for arrays in zip(*parts, strict=True)))


def _score(
    agents: Sequence[Agent],
    people: dict[str, np.ndarray],
    typical: dict[str, float],
    batch: Batch,
    rng: np.random.Generator,
) -> Scores:
    task, depths = agents[0].task, agents[0].depths
    policies = [make_policy(agent, people, batch) for agent in agents]
    full = reference_policy(task, "full", batch)
    best = batch.at_start(full(batch.horizon, 0))
    chosen = np.mean([batch.at_start(policy(depth, 0)).mean(-1) for policy in policies for depth in depths], 0)
    favoured = [_favoured(agent, typical, batch) for agent in agents]
    separates = [~(one & other).any(-1) for one, other in combinations(favoured, 2)]
    odds = np.exp([np.zeros(PEOPLE), *(people[parameter.name] for parameter in agents[0].depth_odds)])
    ranks = np.unique(np.minimum(depths, batch.horizon), return_inverse=True)[1]
    paths = follow(batch, 1 if task.sliding else batch.horizon, policies, depths, rng)
    random, optimal = references(task, batch)
    return Scores(
        *information(paths, odds / odds.sum(0), ranks),
        np.reshape(separates, (-1, len(best))).astype(bool),
        (chosen * (best == 0)).sum(-1),
        _margin(first_values(task, batch)),
        random,
        optimal,
        np.array([expected_gain(batch, full, depth) for depth in depths]),
        best.T,
    )


def _favoured(agent: Agent, values: dict[str, float], batch: Batch) -> np.ndarray:
    """The first actions that the agent values most at its greatest depth: axes (row, action)."""
    policy = make_policy(agent, values | {"lapse": 0.0}, batch)
    return batch.at_start(policy(agent.depths[-1], 0)) > 0


def _margin(q: np.ndarray) -> np.ndarray:
    """How far the best first action leads the next best; 0 where there is no other."""
    ranked = np.sort(-q)  # unavailable actions come last
    return np.nan_to_num(ranked[:, 1] - ranked[:, 0])
