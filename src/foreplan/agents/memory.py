"""What a strategy with a memory is told: the instructions, and the event of each step."""

import numpy as np

from foreplan.agents.agent import Agent
from foreplan.agents.strategies import Event
from foreplan.tasks import Successors


def first_memory(agent: Agent, successors: Successors) -> tuple[float, ...]:
    """The memory at the start of a session; empty for a strategy that has none."""
    if agent.strategy.memory is None:
        return ()
    hits = (successors.probability[successors.kind == kind, 0] for kind in range(len(agent.task.kinds)))
    return agent.strategy.memory.start(tuple(float(hit[0]) if len(hit) else 1.0 for hit in hits))


def event_of(successors: Successors, cell: tuple[np.ndarray | int, ...], next_state: np.ndarray) -> Event:
    """The event of reaching `next_state` from `cell`, which indexes (problem, step, state, action)."""
    probability = successors.probability[cell]
    reached = (successors.next_state[cell] == next_state[..., None]) & (probability > 0)
    reward = np.take_along_axis(successors.reward[cell], reached.argmax(-1)[..., None], -1)[..., 0]
    return Event(np.where(probability[..., 0] < 1, successors.kind[cell], -1), 1.0 * reached[..., 0], reward)
