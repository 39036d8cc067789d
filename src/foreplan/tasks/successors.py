"""Rules compiled to successor lists."""

from array import array
from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foreplan.errors import InputError
from foreplan.tasks import sizes
from foreplan.tasks.rules import Block, Task, Transition
from foreplan.tasks.user_code import explained

CHUNK = 100_000
"""Transitions that are listed before they are checked and packed. Compilations beyond a fifth of it are kept."""
FEWER = " Use fewer distinct blocks, or fewer states."


class Successors(NamedTuple):
    """The rules of some problems as arrays. States, actions and kinds are indices into the task's tuples.

    Axes: (problem, step, state, action), and then outcome for the first three fields. The step axis has length 1 unless
    the rules depend on the step. Outcomes are sorted, likeliest first; unused slots have probability 0. An unavailable
    action stays in place for nothing, so that arithmetic on it is finite. `kind` is -1 where the rule names none.
    Outcomes with the same state and reward are one. Past a problem's longest horizon, its last step is repeated.
    """

    next_state: np.ndarray
    probability: np.ndarray
    reward: np.ndarray
    cost: np.ndarray
    available: np.ndarray
    kind: np.ndarray


class Problem(NamedTuple):
    """The values of the task's columns, and the number of steps that have rules of their own."""

    values: tuple
    steps: int


class _Compiled(NamedTuple):
    task: Task
    rows: dict[tuple, tuple[int, int]]  # from a problem's values to its index and its steps
    successors: Successors


_latest: list[_Compiled] = []
"""The last large compilation. Reading, fitting and reporting all ask for the same blocks."""


def compile_blocks(task: Task, blocks: pd.DataFrame) -> tuple[Successors, np.ndarray]:
    """Compile each distinct problem among the rows of `blocks` once. Also returns each row's problem index."""
    names, index = task.column_names, np.zeros(len(blocks), int)
    if names:
        index = blocks.groupby(names, sort=False, observed=True).ngroup().to_numpy()
    first = np.unique(index, return_index=True)[1]
    steps = np.ones(len(first), int)
    if task.step_dependent:
        np.maximum.at(steps, index, blocks["steps"].to_numpy(int))
    size = len(first) * int(steps.max()) * len(task.states) * len(task.actions)
    what = f"transitions in {len(first):,} distinct blocks"
    sizes.require_size(task.name, size, sizes.TRANSITIONS, what, FEWER)
    columns = [blocks[name].iloc[first].tolist() for name in names]
    problems = [Problem(tuple(values), own) for own, *values in zip(steps.tolist(), *columns, strict=True)]
    successors = _recalled(task, problems)
    if successors is None:
        successors = _compile(task, problems, size)
        if size > CHUNK // 5:
            for part in successors:
                part.setflags(write=False)
            _latest[:] = [_Compiled(task, {own.values: (i, own.steps) for i, own in enumerate(problems)}, successors)]
    return successors, index


def _recalled(task: Task, problems: Sequence[Problem]) -> Successors | None:
    """The problems from the last large compilation, if it has them all and the rule still gives the same for one."""
    for known, rows, successors in list(_latest):
        if known is task and all(rows.get(values, (0, 0))[1] >= steps for values, steps in problems):
            chosen, steps = [rows[own.values][0] for own in problems], max(own.steps for own in problems)
            fresh = _chunk(task, problems[:1], problems[0].steps)
            kept = (
                part[(slice(chosen[0], chosen[0] + 1), *map(slice, new.shape[1:]))]
                for part, new in zip(successors, fresh, strict=True)
            )
            if all(map(np.array_equal, kept, fresh)):
                which = slice(None) if chosen == list(range(len(rows))) else chosen
                return Successors(*(part[which, :steps] for part in successors))
    return None


def _compile(task: Task, problems: Sequence[Problem], size: int) -> Successors:
    steps, count = max(own.steps for own in problems), max(CHUNK * len(problems) // size, 1)
    chunks = []
    for start in range(0, len(problems), count):
        chunks.append(_chunk(task, problems[start : start + count], steps))
        listed = size * chunks[-1].reward.shape[-1]
        sizes.require_size(task.name, listed, sizes.SUCCESSORS, "places for outcomes in all its transitions", FEWER)
    if len(chunks) == 1:
        return chunks[0]
    widest = max(chunks, key=lambda chunk: chunk.reward.shape[-1])
    whole = Successors(*(np.zeros((len(problems), *part.shape[1:]), part.dtype) for part in widest))
    for start in reversed(range(0, len(problems), count)):
        for target, part in zip(whole, chunks.pop(), strict=True):
            target[start : start + count, ..., : part.shape[-1]] = part
    return whole


def _chunk(task: Task, problems: Sequence[Problem], steps: int) -> Successors:
    """Call the rule for every step, state and action of some problems."""
    state_index = {state: index for index, state in enumerate(task.states)}
    kind_index: dict[Any, int] = {None: -1} | {kind: index for index, kind in enumerate(task.kinds)}
    actions, outcomes = array("d"), array("d")  # (cost, available, kind, outcomes) and (state, probability, reward)
    blocks = [dict(zip(task.column_names, own.values, strict=True)) for own in problems]
    moments = [(block, step) for block, own in zip(blocks, problems, strict=True) for step in range(own.steps)]
    for block, step in moments:
        for state, here in state_index.items():
            for action in task.actions:
                try:
                    transition = task.rule(block, step, state, action)
                    if transition is None:
                        actions.extend((0, 0, -1, 1))
                        outcomes.extend((here, 1, 0))
                        continue
                    ranked = _ranked(transition, state_index, kind_index)
                    actions.extend((transition.cost, 1, kind_index[transition.kind], len(ranked)))
                    for (to, reward), probability in ranked:
                        outcomes.extend((to, probability, reward))
                except Exception as error:
                    place = _place(task, block, step, action)
                    raise InputError(f"Task {task.name}: in state {state!r}{place}: {explained(error)}") from error

    shape = (len(moments), len(task.states), len(task.actions))
    cost, available, kind, count = np.array(actions).reshape(-1, 4).T.reshape(4, *shape)
    padded = np.zeros((3, *shape, max(int(count.max()), 1)))
    padded[:, np.arange(padded.shape[-1]) < count[..., None]] = np.array(outcomes).reshape(-1, 3).T
    listed = Successors(padded[0].astype(np.int32), padded[1], padded[2], cost, available > 0, kind.astype(np.int32))
    _validate(task, moments, listed)
    own = np.array([problem.steps for problem in problems])[:, None]
    moment = own.cumsum(0) - own + np.minimum(np.arange(steps), own - 1)
    return Successors(*(part[moment] for part in listed))


def _ranked(transition: Transition, states: dict, kinds: dict) -> list[tuple[tuple[int, float], float]]:
    """The possible outcomes as ((state, reward), probability), likeliest first."""
    if not isinstance(transition, Transition):
        raise InputError(f"the rule must return a Transition or None, not {transition!r:.80}")
    if transition.kind not in kinds:
        raise InputError(f"the kind {transition.kind!r} is not among the task's kinds")
    merged: dict[tuple[int, float], float] = {}
    try:
        for to, probability, reward in transition.outcomes:
            if probability < 0:
                raise InputError(f"the probability {probability} is negative")
            if probability != 0:
                key = states[to], reward + 0.0
                merged[key] = merged.get(key, 0.0) + probability
    except KeyError as error:
        raise InputError(f"the outcome {error.args[0]!r} is not among the task's states") from None
    except InputError:
        raise
    except (TypeError, ValueError):
        form = "a list of Outcome(state, probability, reward), the last two being numbers"
        raise InputError(f"the outcomes must be {form}, not {transition.outcomes!r:.200}") from None
    if len(merged) > sizes.OUTCOMES:
        raise InputError(f"there are {len(merged):,} outcomes, and the limit is {sizes.OUTCOMES}")
    return sorted(merged.items(), key=itemgetter(1), reverse=True)


def _place(task: Task, block: Block, step: int, action: str | None = None) -> str:
    parts = [
        action and f" for action {action!r}",
        task.step_dependent and f" at step={step}",
        block and f" in block {block}",
    ]
    return "".join(filter(None, parts))  # type: ignore[arg-type]


def _validate(task: Task, moments: Sequence[tuple[Block, int]], rules: Successors) -> None:
    total = rules.probability.sum(-1)
    faults = {
        "has probabilities that do not sum to one, but to {:.6g},": ~(np.abs(total - 1) < 1e-6),
        "has a reward or cost that is not a finite number": ~np.isfinite(rules.reward.sum(-1) + rules.cost),
        "has no available action": ~rules.available.any(-1),
    }
    for fault, where in faults.items():
        if where.any():
            moment, state, *action = np.argwhere(where)[0]
            place = _place(task, *moments[moment], *(task.actions[index] for index in action))
            text = fault.format(total[moment, state, action[0] if action else 0])
            raise InputError(f"Task {task.name}: state {task.states[state]!r} {text}{place}".removesuffix(",") + ".")
