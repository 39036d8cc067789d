"""What an agent does in every state of some blocks, as probabilities, from the one planner and choice rule."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from foreplan.agents import Agent, Values, make_agent
from foreplan.agents.arrays import compact
from foreplan.agents.choice import advantages, choice_logits, make_choice
from foreplan.agents.defaults import distinct_strategies
from foreplan.agents.mind import Mind
from foreplan.agents.parts import Summand
from foreplan.agents.planner import build_table
from foreplan.agents.world import World, make_world
from foreplan.errors import InputError
from foreplan.tasks import Successors, Task, compile_blocks

TIE = 1e-9
"""In reward units: action values this close are equal."""
HOPELESS = 1e4
"""In logits: how far behind a worse action lies when there is no choice noise."""

Policy = Callable[[int, int], np.ndarray]
"""From (depth, step) to the probability of each action, with axes (problem, state, action)."""


class Batch(NamedTuple):
    """Those `rows` of a table that have one horizon. `blocks`, `problem` and `start` have an entry for each."""

    rows: np.ndarray
    horizon: int
    blocks: pd.DataFrame
    rules: Successors
    problem: np.ndarray
    start: np.ndarray

    def at(self, step: int) -> Successors:
        """The rules of one step, without the step axis."""
        return Successors(*(array[:, self.rules.rule_step(step)] for array in self.rules))

    def world(self, agent: Agent) -> World:
        return make_world(agent, self.rules, self.blocks, self.problem)

    def at_start(self, by_state: np.ndarray) -> np.ndarray:
        """Each row's entry of an array (problem, state, …)."""
        return by_state[self.problem, self.start]


def batches(task: Task, blocks: pd.DataFrame) -> Iterator[Batch]:
    """Compile a design, or a study's blocks. Rows with the same rules share their work."""
    horizon, start = blocks["steps"].to_numpy(int), pd.Index(task.states).get_indexer(blocks["start"])
    if (start < 0).any():
        raise InputError(f"{blocks['start'].iloc[start.argmin()]} is not a state of the task {task.name}.")
    described = blocks[["steps", *task.column_names]]
    for steps in np.unique(horizon).tolist():
        rows = np.flatnonzero(horizon == steps)
        yield Batch(rows, steps, described.iloc[rows], *compile_blocks(task, described.iloc[rows]), start[rows])


def usual_strategies(task: Task, blocks: pd.DataFrame, usual: Sequence[str]) -> list[str | Summand]:
    """Those that a fit would try by default, less the ones that learn or do not plan: they have no policy by depth."""
    agents = [(given, make_agent(task, given, 1)) for given in distinct_strategies(task, blocks, usual)]
    return [given for given, agent in agents if agent.strategy.plans and not agent.remembers] or ["full"]


def make_policy(agent: Agent, values: Values, batch: Batch) -> Policy:
    """The agent's choices. Without `beta` among the values there is no choice noise, and ties share equally.

    Values are numbers, or arrays with an entry for each of several people, who then make a last axis.
    """
    if len(agent.depth_rules) > 1:
        raise InputError(f"{agent.name} mixes depth rules, so it has no one policy at a depth. Simulate it instead.")
    if agent.remembers:
        raise InputError(
            f"What {agent.name} does in a block depends on the blocks before it, so it has no exact expectation "
            "block by block. Simulate it instead."
        )
    people = np.broadcast_shapes(*map(np.shape, values.values()))
    spare, unit = [1] * len(people), agent.task.reward_unit
    complete = {"beta": 1.0} | {bias.name: 0.0 for bias in agent.biases} | dict(values)
    mind = Mind(agent, complete)
    table = build_table(agent, batch.world(agent), np.arange(len(batch.rules.cost)).reshape(-1, *spare))
    solve = table.solve(np, mind)

    @cache
    def looking(step: int, look_ahead: int) -> np.ndarray:
        is_open = batch.at(step).available.T
        available, shape = is_open.reshape(*is_open.shape, *spare), (*is_open.shape[1:], *people)
        (q,), (layer,) = solve(step, look_ahead), table.layers[table.rule_step(step)]
        if "beta" not in values:
            open_q = np.where(available, [np.broadcast_to(value, shape) for value in q], -np.inf)
            q = list(np.where(open_q >= open_q.max(0) - TIE * unit, 0, -HOPELESS * unit))
        logits = choice_logits(mind, layer.place, advantages(agent, q), step=step)
        choice = make_choice(np, mind, logits, list(map(compact, available)))
        return np.array([np.broadcast_to(chance, shape) for chance in choice.probabilities]).swapaxes(0, 2)

    def policy(depth: int, step: int) -> np.ndarray:
        chances = [looking(step, look_ahead) for look_ahead in agent.look_aheads(depth, step, batch.horizon)]
        return chances[0] if len(chances) == 1 else np.mean(chances, 0)

    return policy
