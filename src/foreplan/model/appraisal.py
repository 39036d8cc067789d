"""What an agent remembered, and what its actions were worth to it, at each observed choice."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from foreplan.agents import Agent, Values
from foreplan.agents.arrays import Array, choose, map_arrays
from foreplan.agents.choice import advantages
from foreplan.agents.memory import updated
from foreplan.agents.parts import CHOICE_HOOKS, Event
from foreplan.agents.planner import Solved, at_nodes, taken
from foreplan.model.observations import Appraisal, History, Observations


class Watched(Mapping[str, Array]):
    """Values that note which of them are read."""

    def __init__(self, values: Values) -> None:
        self._values, self.read = values, set[str]()

    def __getitem__(self, name: str) -> Array:
        self.read.add(name)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def python_scan(advance: Callable, carry: Any, inputs: tuple[np.ndarray, ...]) -> tuple[Any, np.ndarray]:
    """`jax.lax.scan` for NumPy, for a tuple of inputs and one output."""
    outputs = []
    for items in zip(*inputs, strict=True):
        carry, output = advance(carry, items)
        outputs.append(output)
    return carry, np.stack(outputs)


def through_block(xp: Any, agent: Agent, block: History, memory: Array, values: Values) -> list[Array]:
    """The memory before each step of one slot, and after the last, from that after the slot before."""

    def where(condition: Array, yes: Array, no: Array) -> Array:
        if isinstance(no, tuple):
            return tuple(
                old if new is old else choose(xp, condition, new, old) for new, old in zip(yes, no, strict=True)
            )
        return xp.where(condition, yes, no)

    found = [where(block.fresh, block.start, memory)]
    for step, ignored in enumerate(block.ignored):
        event = Event(*(field[step] for field in block.events))._replace(step=step)
        found.append(where(ignored, found[-1], updated(xp, agent, block.shapes, found[-1], event, values)))
    return found


def memories(xp: Any, scan: Callable, observations: Observations, history: History, values: Values) -> Sequence[Array]:
    """The memory before each step: axes (cell, participant, slot)."""
    slots = np.arange(len(history.fresh))

    def advance(memory: Array, block: tuple[Array, ...]) -> tuple[Array, Array]:
        slot, start, fresh, ignored, *events = block
        known = History(history.shapes, start, fresh, Event(*events), ignored)
        *before, memory = through_block(xp, observations.agent, known, memory, _AtSlot(values, slot))
        return memory, xp.stack(before)

    inputs = (slots, history.start, history.fresh, history.ignored, *history.events)
    return xp.unstack(xp.moveaxis(scan(advance, history.start[0], inputs)[1], 0, -1))


class _AtSlot(Watched):
    """Each participant's values in one slot."""

    def __init__(self, values: Values, slot: Array) -> None:
        super().__init__(values)
        self._slot = slot

    def __getitem__(self, name: str) -> Array:
        value = super().__getitem__(name)
        return value if np.ndim(value) == 0 else value[:, self._slot if value.shape[1] > 1 else 0]


def _swapped(tree: Any) -> Any:
    return map_arrays(lambda array: array.swapaxes(-1, -2) if array.ndim > 1 else array, tree)


class _Swapped(Watched):
    def __getitem__(self, name: str) -> Array:
        return _swapped(super().__getitem__(name))


def _solved_by_slot(xp: Any, observations: Observations, values: Values) -> Solved:
    """Each slot has nodes of its own. With participants on the last axis, one look-up serves them all."""
    values = _Swapped(values) if xp is np else _swapped({name: values[name] for name in observations.planned})
    solve = _swapped(observations.table).solve(xp, observations.mind(values))
    return lambda step, look_ahead: _swapped(solve(step, look_ahead))


def _at_visited(xp: Any, observations: Observations, nodes: Array, pieces: Sequence[Array]) -> Array:
    """Look up one of a table's arrays at the state of each block."""
    is_swapped, problem = observations.table and observations.table.reached, observations.problem
    if not (problem is not None or is_swapped) or np.ndim(pieces[0]) == 0 or pieces[0].shape[2] == 1:
        return at_nodes(xp, pieces, nodes, observations.horizons[-1])
    (states, people, columns), person = pieces[0].shape, xp.arange(pieces[0].shape[1])[:, None]
    column = xp.arange(columns) if problem is None else problem
    # One index into the array as it is stored is twice as quick as three.
    within = column * people + person if is_swapped else person * columns + column
    stored = (_swapped(pieces[0]) if is_swapped else pieces[0]).ravel()
    return taken(xp, stored, nodes * (people * columns * (states > 1)) + within)


def appraise(xp: Any, scan: Callable, observations: Observations, values: Values) -> tuple[Appraisal, ...]:
    """Run the memories and the planner, for each of the `decisions`."""
    if observations.known is not None:
        return observations.known
    if observations.history is None:
        return appraise_from(xp, observations, values, [None] * len(observations.steps))
    return appraise_from(xp, observations, values, memories(xp, scan, observations, observations.history, values))


def appraise_from(
    xp: Any, observations: Observations, values: Values, remembered: Sequence[Array]
) -> tuple[Appraisal, ...]:
    """Run the planner, given the memory before each step."""
    agent, history, rows, solve = observations.agent, observations.history, {}, None
    for step in observations.steps if agent.strategy.plans else ():
        has_nodes = history and not (observations.table and observations.table.unrolled)
        mind = observations.mind(values, remembered[step][:, None] if has_nodes else remembered[step])
        if observations.table and (solve is None or history):
            solve = (
                _solved_by_slot(xp, observations, values)
                if observations.table.reached
                else observations.table.solve(xp, mind)
            )
        for look_ahead in observations.look_aheads(step):
            if solve:
                by_action = zip(*(advantages(agent, q) for q in solve(step, look_ahead)), strict=True)
                nodes = observations.nodes[step, look_ahead]
                rows[step, look_ahead] = [_at_visited(xp, observations, nodes, pieces) for pieces in by_action]
            else:
                rows[step, look_ahead] = advantages(agent, observations.trees[step].solve(xp, mind, look_ahead))
    consults_memory = any(part.memory and getattr(part, hook) for part in agent.parts for hook in CHOICE_HOOKS)

    def joined(gains: Sequence[Array]) -> Array:
        shape = np.broadcast_shapes((1, 1), *map(np.shape, gains))
        if len(gains) == 1:
            return xp.broadcast_to(gains[0], shape).reshape(shape[-2:])
        shape = (1, *shape[-2:])
        return xp.concatenate([xp.broadcast_to(gain, shape) for gain in gains])

    return tuple(
        Appraisal(
            tuple(map(joined, zip(*(rows.get(pair, ()) for pair in decisions.pairs), strict=True))),
            decisions.by_pair(xp, remembered, 1) if consults_memory else None,
        )
        for decisions in observations.decisions
    )
