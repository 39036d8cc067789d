"""What an agent does in every state of some blocks, as probabilities, from the one planner and choice rule."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from foreplan.errors import InputError
from foreplan.planning import Agent
from foreplan.planning.choice import advantages, make_choice
from foreplan.planning.planner import Mind, build_table
from foreplan.planning.strategies import Values
from foreplan.tasks import Successors, Task, compile_blocks

TIE = 1e-9
"""In reward units: action values this close are equal."""
HOPELESS = 1e4
"""In logits: how far behind a worse action lies when there is no choice noise."""

Policy = Callable[[int, int], np.ndarray]
"""From (depth, step) to the probability of each action, with axes (problem, state, action)."""


class Batch(NamedTuple):
    """Those `rows` of a table of blocks that have one horizon. `problem` and `start` have an entry for each."""

    rows: np.ndarray
    horizon: int
    rules: Successors
    problem: np.ndarray
    start: np.ndarray

    def at(self, step: int) -> Successors:
        """The rules of one step, without the step axis."""
        return Successors(*(array[:, min(step, array.shape[1] - 1)] for array in self.rules))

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
        yield Batch(rows, steps, *compile_blocks(task, described.iloc[rows]), start[rows])


def make_policy(agent: Agent, values: Values, batch: Batch) -> Policy:
    """The agent's choices. Without `beta` among the values there is no choice noise, and ties share equally."""
    if agent.strategy.memory:
        raise InputError(
            f"What {agent.name} does in a block depends on the blocks before it, so it has no exact expectation "
            "block by block. Simulate it instead."
        )
    values = {bias.name: 0.0 for bias in agent.biases} | dict(values)
    table = build_table(agent.strategy, batch.rules, np.arange(len(batch.rules.cost)))
    solve, unit = table.solve(np, Mind(agent, values)), agent.task.reward_unit

    @cache
    def looking(step: int, look_ahead: int) -> np.ndarray:
        available = batch.at(step).available.T
        q = np.array([np.broadcast_to(value, available.shape[1:]) for value in solve(step, look_ahead)])
        if "beta" not in values:
            q = np.where(q >= np.where(available, q, -np.inf).max(0) - TIE * unit, 0, -HOPELESS * unit)
        choice = make_choice(np, agent, {"beta": 1.0} | values, advantages(agent, list(q)), list(available))
        return np.array(choice.probabilities).T

    def policy(depth: int, step: int) -> np.ndarray:
        look_aheads = agent.look_aheads(depth, step, batch.horizon)
        return sum(looking(step, look_ahead) for look_ahead in look_aheads) / np.float64(len(look_aheads))

    return policy
