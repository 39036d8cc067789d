"""Rules compiled to successor lists."""

from array import array
from collections.abc import Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foreplan.errors import InputError
from foreplan.tasks import sizes
from foreplan.tasks.rules import Block, Task, Transition
from foreplan.tasks.unread_step import StepWasRead, unread_step
from foreplan.tasks.user_code import explained

CHUNK = 100_000
"""Transitions that are listed before they are checked and packed. Compilations beyond a fifth of it are kept."""
REWARD_TOLERANCE = 1e-6
FEWER = " Use fewer distinct blocks, or fewer states."


class Successors(NamedTuple):
    """The rules of some problems as arrays. States, actions and kinds are indices into the task's tuples.

    Axes: (problem, step, state) for `final`, then action for the others, and then outcome for the first three. The step
    axis has length 1 unless the rules depend on the step; past a problem's longest horizon, its last step is repeated.
    Outcomes are sorted, likeliest first, and those with the same state and reward are one. Unused slots have the state
    -1. An impossible outcome is kept only where a `kind` is named (else -1), since a learner may still expect it.
    An unavailable action stays in place for nothing, so that arithmetic on it is finite. So does a final state's first.
    """

    next_state: np.ndarray
    probability: np.ndarray
    reward: np.ndarray
    cost: np.ndarray
    available: np.ndarray
    kind: np.ndarray
    final: np.ndarray

    def rule_step(self, step: Any) -> Any:
        """Where the rules of a step (from 0), or of an array of steps, lie on the step axis."""
        return np.minimum(step, self.cost.shape[1] - 1)

    def possible(self, cell: tuple, next_state: np.ndarray, gain: np.ndarray | float = np.nan) -> np.ndarray:
        """Which outcomes at (problem, rule step, state, action) agree with a next state and a change in points.

        Where those were not observed, they are -1 and NaN.
        """
        reached = (self.next_state[cell] == next_state[..., None]) | (next_state[..., None] < 0)
        gap = np.abs(self.reward[cell] - (gain + self.cost[cell])[..., None])
        return (self.probability[cell] > 0) & reached & ~(gap > REWARD_TOLERANCE)


class Problem(NamedTuple):
    """The values of the task's columns, and the number of steps that have rules of their own (0: all have the same)."""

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
    values = [tuple(block.values()) for block in descriptions(task, blocks, index)]
    steps = np.zeros(len(values), int)
    if not (task.step_dependent or any(known is task and rules.cost.shape[1] > 1 for known, _, rules in _latest[:])):
        with suppress(StepWasRead):
            return _successors(task, [Problem(each, 0) for each in values]), index
    np.maximum.at(steps, index, blocks["steps"].to_numpy(int))
    return _successors(task, list(map(Problem, values, steps.tolist()))), index


def descriptions(task: Task, blocks: pd.DataFrame, problem: np.ndarray) -> list[Block]:
    """Each problem as the task's functions see it, given the problem index of each row of `blocks`."""
    names, first = task.column_names, np.unique(problem, return_index=True)[1]
    columns = [blocks[name].iloc[first].tolist() for name in names]
    return [task.as_block(dict(zip(names, row, strict=True))) for _, *row in zip(first, *columns, strict=True)]


def _successors(task: Task, problems: Sequence[Problem]) -> Successors:
    steps = max(1, *(problem.steps for problem in problems))
    size = len(problems) * steps * len(task.states) * len(task.actions)
    sizes.require_size(task.name, size, sizes.TRANSITIONS, f"transitions in {len(problems):,} distinct blocks", FEWER)
    successors = _recalled(task, problems, steps)
    if successors is None:
        successors = _compile(task, problems, steps, size)
        if size > CHUNK // 5:
            for part in successors:
                part.setflags(write=False)
            rows = {problem.values: (index, problem.steps) for index, problem in enumerate(problems)}
            _latest[:] = [_Compiled(task, rows, successors)]
    return successors


def _recalled(task: Task, problems: Sequence[Problem], steps: int) -> Successors | None:
    """The problems from the last large compilation, if it has them all and the rule still gives the same for one."""
    for known, rows, successors in list(_latest):
        if known is task and all(rows.get(problem.values, (0, -1))[1] >= problem.steps for problem in problems):
            chosen = [rows[problem.values][0] for problem in problems]
            fresh = _chunk(task, problems[:1], max(problems[0].steps, 1))
            kept = (
                part[(slice(chosen[0], chosen[0] + 1), *map(slice, new.shape[1:]))]
                for part, new in zip(successors, fresh, strict=True)
            )
            if all(map(np.array_equal, kept, fresh)):
                which = slice(None) if chosen == list(range(len(rows))) else chosen
                return Successors(*(part[which, :steps] for part in successors))
    return None


def _compile(task: Task, problems: Sequence[Problem], steps: int, size: int) -> Successors:
    count, chunks = max(CHUNK * len(problems) // size, 1), []
    for start in range(0, len(problems), count):
        chunks.append(_chunk(task, problems[start : start + count], steps))
        listed = size * chunks[-1].reward.shape[-1]
        sizes.require_size(task.name, listed, sizes.SUCCESSORS, "places for outcomes in all its transitions", FEWER)
    if len(chunks) == 1:
        return chunks[0]
    widest = max(chunks, key=lambda chunk: chunk.reward.shape[-1])
    whole = Successors(*(np.zeros((len(problems), *part.shape[1:]), part.dtype) for part in widest))
    whole.next_state[:] = -1
    for start in reversed(range(0, len(problems), count)):
        for target, part in zip(whole, chunks.pop(), strict=True):
            target[start : start + count, ..., : part.shape[-1]] = part
    return whole


def _chunk(task: Task, problems: Sequence[Problem], steps: int) -> Successors:
    """Call the rule for every step, state and action of some problems."""
    state_index = {state: index for index, state in enumerate(task.states)}
    kind_index: dict[Any, int] = {None: -1} | {kind: index for index, kind in enumerate(task.kinds)}
    actions, outcomes = array("d"), array("d")  # (cost, available, kind, outcomes) and (state, probability, reward)
    step_uses: list[bool] = []
    unread, finals = unread_step(step_uses), array("b")
    moments = [
        (dict(zip(task.column_names, problem.values, strict=True)), step)
        for problem in problems
        for step in range(problem.steps) or [None]
    ]
    for block, step in moments:
        for state, here in state_index.items():
            finals.append(bool(task.final and task.final(block, state)))
            for action in task.actions:
                try:
                    transition = (
                        None if finals[-1] else task.rule(block, unread if step is None else step, state, action)
                    )
                    if transition is None:
                        actions.extend((0, finals[-1] and action == task.actions[0], -1, 1))
                        outcomes.extend((here, 1, 0))
                        continue
                    ranked = _ranked(transition, state_index, kind_index)
                    actions.extend((transition.cost, 1, kind_index[transition.kind], len(ranked)))
                    for (to, reward), probability in ranked:
                        outcomes.extend((to, probability, reward))
                except Exception as error:
                    if step_uses:
                        raise StepWasRead from None
                    place = _place(block, step, action)
                    raise InputError(f"Task {task.name}: in state {state!r}{place}: {explained(error)}") from error
    if step_uses:
        raise StepWasRead

    shape = (len(moments), len(task.states), len(task.actions))
    cost, available, kind, count = np.array(actions).reshape(-1, 4).T.reshape(4, *shape)
    padded = np.zeros((3, *shape, max(int(count.max()), 1)))
    padded[0] = -1
    padded[:, np.arange(padded.shape[-1]) < count[..., None]] = np.array(outcomes).reshape(-1, 3).T
    by_action = cost, available > 0, kind.astype(np.int32)
    listed = Successors(padded[0].astype(np.int32), *padded[1:], *by_action, np.array(finals, bool).reshape(shape[:2]))  # type: ignore[call-arg]
    _validate(task, moments, listed)
    counts = np.array([max(problem.steps, 1) for problem in problems])[:, None]
    moment = counts.cumsum(0) - counts + np.minimum(np.arange(steps), counts - 1)
    return Successors(*(part[moment] for part in listed))


def _ranked(transition: Transition, states: dict, kinds: dict) -> list[tuple[tuple[int, float], float]]:
    """The outcomes as ((state, reward), probability), likeliest first."""
    if not isinstance(transition, Transition):
        raise InputError(f"the rule must return a Transition or None, not {transition!r:.80}")
    if transition.kind not in kinds:
        raise InputError(f"the kind {transition.kind!r} is not among the task's kinds")
    merged: dict[tuple[int, float], float] = {}
    try:
        for to, probability, reward in transition.outcomes:
            if probability < 0:
                raise InputError(f"the probability {probability} is negative")
            if probability != 0 or (transition.kind and to in states):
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


def _place(block: Block, step: int | None, action: str | None = None) -> str:
    parts = [
        action and f" for action {action!r}",
        step is not None and f" at step={step}",
        block and f" in block {block}",
    ]
    return "".join(filter(None, parts))  # type: ignore[arg-type]


def _validate(task: Task, moments: Sequence[tuple[Block, int | None]], rules: Successors) -> None:
    total = rules.probability.sum(-1)
    faults = {
        "has probabilities that do not sum to one, but to {:.6g},": ~(np.abs(total - 1) < 1e-6),
        "has a reward or cost that is not a finite number": ~np.isfinite(rules.reward.sum(-1) + rules.cost),
        "is not final, yet has no available action": ~rules.available.any(-1),
    }
    for fault, where in faults.items():
        if where.any():
            moment, state, *action = np.argwhere(where)[0]
            place = _place(*moments[moment], *(task.actions[index] for index in action))
            text = fault.format(total[moment, state, action[0] if action else 0])
            raise InputError(f"Task {task.name}: state {task.states[state]!r} {text}{place}".removesuffix(",") + ".")
