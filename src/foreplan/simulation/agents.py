"""Agents that play a design, by sampling from the same planner and choice rule that the likelihood scores with."""

import numpy as np
import pandas as pd

from foreplan.agents import Agent
from foreplan.agents.arrays import Array
from foreplan.agents.choice import advantages, make_choice
from foreplan.agents.memory import event_of, first_memory
from foreplan.agents.planner import Mind, at_nodes, build_table
from foreplan.agents.strategies import Values
from foreplan.tasks import compile_blocks


def draw_index(rng: np.random.Generator, probabilities: np.ndarray) -> np.ndarray:
    """One draw from each distribution on the last axis."""
    cumulative = probabilities.cumsum(-1)
    return (cumulative <= rng.random((*cumulative.shape[:-1], 1)) * cumulative[..., -1:]).sum(-1)


def play(
    agent: Agent, design: pd.DataFrame, ids: list[str], values: Values, depth: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """The trial table of one session. `depth` is (participant, block), and `values` broadcast to that."""
    task, memory_rules = agent.task, agent.strategy.memory
    successors, problem = compile_blocks(task, design)
    horizon, start = design["steps"].to_numpy(int), pd.Index(task.states).get_indexer(design["start"])
    record = np.zeros((4, *depth.shape, horizon.max()))  # state, action, next state, reward
    memory: tuple[Array, ...] = first_memory(agent, successors)
    # Blocks are independent and played all at once, unless the agent remembers them.
    batches = np.arange(len(design))[:, None] if memory_rules else [np.flatnonzero(horizon == h) for h in set(horizon)]
    for batch in batches:
        table = build_table(agent.strategy, successors, problem[None, batch])
        own = {name: np.broadcast_to(value, depth.shape)[:, batch] for name, value in values.items()}
        state, steps = np.broadcast_to(start[batch], depth[:, batch].shape), int(horizon[batch[0]])
        for step in range(1 if task.sliding else steps):
            solve = table.solve(np, Mind(agent, own, memory))
            q = np.zeros((len(task.actions), *state.shape))
            for planned in agent.depths:
                options = agent.look_aheads(planned, step, steps)
                drawn = rng.choice(options, state.shape)
                for look_ahead in options:
                    uses = (depth[:, batch] == planned) & (drawn == look_ahead)
                    for action, value in enumerate(solve(step, look_ahead)):
                        q[action] += (uses[None] * at_nodes(np, value, state[None]))[0]
            cell = (problem[batch], min(step, successors.cost.shape[1] - 1), state)
            choice = make_choice(
                np, agent, own, advantages(agent, list(q)), list(np.moveaxis(successors.available[cell], -1, 0))
            )
            taken = (*cell, draw_index(rng, np.stack(choice.probabilities, -1)))
            outcome = (*taken, draw_index(rng, successors.probability[taken]))
            reached, reward = successors.next_state[outcome], successors.reward[outcome] - successors.cost[taken]
            record[:, :, batch, step] = state, taken[-1], reached, reward
            if memory_rules:
                memory = memory_rules.update(memory, event_of(successors, taken, reached), own)
            state = reached
    return _table(agent, design, ids, record)


def _table(agent: Agent, design: pd.DataFrame, ids: list[str], record: np.ndarray) -> pd.DataFrame:
    played = np.arange(record.shape[-1]) < np.where(agent.task.sliding, 1, design["steps"].to_numpy(int))[:, None]
    participant, block, step = np.nonzero(np.broadcast_to(played, record.shape[1:]))
    state, action, next_state, reward = record[:, participant, block, step]
    states, actions = pd.Index(agent.task.states), pd.Index(agent.task.actions)
    trials = design.drop(columns="start").iloc[block].reset_index(drop=True)
    trials.insert(0, "participant", pd.Index(ids)[participant])
    return trials.assign(
        step=step + 1,
        state=states[state.astype(int)],
        action=actions[action.astype(int)],
        next_state=states[next_state.astype(int)],
        reward=reward,
    )
