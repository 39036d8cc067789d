"""Rules compiled to successor lists."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from foreplan.errors import InputError
from foreplan.tasks.rules import Block, Task


class Successors(NamedTuple):
    """The rules of some problems as arrays. States, actions and kinds are indices into the task's tuples.

    Axes: (problem, step, state, action), and then outcome for the first three fields. The step axis has length 1 unless
    the rules depend on the step. Outcomes are sorted, likeliest first; unused slots have probability 0. An unavailable
    action stays in place for nothing, so that arithmetic on it is finite. `kind` is -1 where the rule names none.
    """

    next_state: np.ndarray
    probability: np.ndarray
    reward: np.ndarray
    cost: np.ndarray
    available: np.ndarray
    kind: np.ndarray


def compile_blocks(task: Task, blocks: pd.DataFrame) -> tuple[Successors, np.ndarray]:
    """Compile each distinct problem among the rows of `blocks` once. Also returns each row's problem index."""
    problem = blocks.groupby(task.column_names, sort=False, observed=True).ngroup().to_numpy()
    first = np.unique(problem, return_index=True)[1]
    descriptions = blocks[task.column_names].iloc[first].to_dict("records")
    return _compile(task, descriptions, int(blocks["steps"].max()) if task.step_dependent else 1), problem


def _compile(task: Task, problems: Sequence[Block], steps: int) -> Successors:
    shape = (len(problems), steps, len(task.states), len(task.actions))
    state_index = {state: index for index, state in enumerate(task.states)}
    kind_index = {None: -1} | {kind: index for index, kind in enumerate(task.kinds)}
    actions: list[tuple[float, bool, int]] = []
    outcomes: list[tuple[int, int, int, float, float]] = []
    for cell, (problem, step, state, action) in enumerate(np.ndindex(shape)):
        transition = task.rule(problems[problem], step, task.states[state], task.actions[action])
        if transition is None:
            actions.append((0.0, False, -1))
            outcomes.append((cell, 0, state, 1.0, 0.0))
            continue
        actions.append((transition.cost, True, kind_index[transition.kind]))
        ranked = sorted(transition.outcomes, key=lambda outcome: -outcome[1])
        outcomes.extend((cell, slot, state_index[to], p, reward) for slot, (to, p, reward) in enumerate(ranked))

    listed = np.array(outcomes)
    cells, slots = listed[:, :2].astype(int).T
    padded = np.zeros((3, len(actions), slots.max() + 1))
    padded[:, cells, slots] = listed[:, 2:].T
    next_state, probability, reward = padded.reshape(3, *shape, -1)
    cost, available, kind = np.array(actions).T.reshape(3, *shape)
    successors = Successors(next_state.astype(int), probability, reward, cost, available > 0, kind.astype(int))
    _validate(task, problems, successors)
    return successors


def _validate(task: Task, problems: Sequence[Block], successors: Successors) -> None:
    probability = successors.probability
    improper = ~np.isclose(probability.sum(-1), 1) | (probability < 0).any(-1)
    faults = {
        "has probabilities that are negative or do not sum to one": improper.any(-1),
        "has no available action": ~successors.available.any(-1),
    }
    for fault, where in faults.items():
        if where.any():
            problem, step, state = np.argwhere(where)[0]
            raise InputError(
                f"Task {task.name}: state {task.states[state]!r} {fault} at step {step + 1} of {problems[problem]}."
            )
