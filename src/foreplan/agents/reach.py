"""A table of just the states that plans reach. In a large task they are a small part of all."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from foreplan.agents.agent import Agent
from foreplan.agents.planner import Layer, StateTable, layer_at
from foreplan.agents.world import World

Pair = tuple[int, int]
"""A step and a look-ahead."""


class Reached(NamedTuple):
    """The table, the node of each root, and the number of nodes in a column."""

    table: StateTable
    nodes: dict[Pair, np.ndarray]
    size: int


def reached_table(
    agent: Agent, world: World, problem: np.ndarray, column: np.ndarray, roots: Mapping[Pair, np.ndarray], most: float
) -> Reached | None:
    """For a batch of problems, or None if a column needs over `most` nodes.

    `roots` has the states from which each pair plans, and `column` the place of each of them in the flattened batch.
    """
    _, steps, states, _ = world.rules.cost.shape
    own_column, longest = np.arange(problem.size).reshape(problem.shape), max(ahead for _, ahead in roots)
    levels: list[list[Layer]] = []
    nodes: dict[Pair, np.ndarray] = {}
    so_far = 0
    for look_ahead in range(longest, -1, -1):
        above, is_needed = levels[-1] if levels else [], np.zeros((problem.size, states), bool)
        here = {pair: state for pair, state in roots.items() if pair[1] == look_ahead}
        for state in here.values():
            is_needed[column, state] = True
        if look_ahead or any(part.leaf for part in agent.parts):
            for state in (to for layer in above for option in layer.options for to in option.next_state):
                is_needed[own_column, state] = True
        count, node = max(is_needed.sum(1).max(), 1), (is_needed.cumsum(1) - 1).clip(0)
        if (so_far := so_far + count) > most:
            return None
        nodes |= {pair: node[column, state][None] for pair, state in here.items()}
        for index, layer in enumerate(above):
            after = (
                tuple(node[own_column, to].reshape(-1, *problem.shape) for to in option.next_state)
                for option in layer.options
            )
            above[index] = layer._replace(after=tuple(after))
        # The needed states come first. A column with fewer repeats its first.
        listed = np.argsort(~is_needed, 1, kind="stable")[:, :count]
        listed = np.where(np.take_along_axis(is_needed, listed, 1), listed, listed[:, :1]).T.reshape(-1, *problem.shape)
        levels.append([layer_at(agent, world, problem, step, listed) for step in range(steps)])
    reached = tuple(tuple((layer,) for layer in level) for level in reversed(levels))
    return Reached(StateTable(reached[-1], problem.ndim + 1, reached), nodes, so_far)
