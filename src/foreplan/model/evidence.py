"""Everything that the likelihood needs from a study, gathered once. Arrays broadcast to (participant, slot)."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from foreplan.agents import STRATEGIES, Agent, Event
from foreplan.agents.arrays import Array, compact
from foreplan.agents.choice import advantages
from foreplan.agents.memory import event_of, first_memory
from foreplan.agents.planner import Mind, Table, Tree, at_nodes, believed, build_table, build_tree
from foreplan.agents.strategies import Values
from foreplan.data import Study
from foreplan.model.layout import Layout, step_array
from foreplan.tasks import Successors, compile_blocks, sizes

TREE_FAVOUR = 2.5
"""A table's edge costs about this many of a tree's, since its successors must be looked up."""
SMALL_TREES, TREE_EDGES = 200, 10_000_000
"""Trees are stored for every played block, so they must be this small, or have at most this many edges in all."""
SMALLER = " Lower --max-depth, name fewer depths in the task, or fit fewer participants at a time."


class History(NamedTuple):
    """What a strategy's memory is built from. Axes (slot, step, participant), and (slot, participant) for `fresh`."""

    start: tuple[float, ...]
    events: Event
    fresh: np.ndarray


class Evidence(NamedTuple):
    """The choices, and the means to value them: `known` advantages, or else `trees` (one a step), or else a `table`.

    `pairs` lists each (step, look-ahead) that some block may use. `action` (0 where there was no response), `answered`,
    `available` and `known` have one row for each pair, on a first axis. A table's last axis is the slot, or
    else the distinct problem, and then `problem` says which one each slot holds. With `capped`, a look-ahead
    longer than a block already stands for that block's whole horizon. `size` counts the action values that one pass
    over the study computes.
    """

    agent: Agent
    horizons: tuple[int, ...]
    horizon: Array
    pairs: tuple[tuple[int, int], ...]
    action: Array
    answered: Array
    available: tuple[Array, ...]
    size: int
    known: tuple[Array, ...] | None = None
    trees: tuple[Tree, ...] = ()
    table: Table | None = None
    states: tuple[Array, ...] = ()
    problem: Array | None = None
    history: History | None = None
    capped: bool = False

    @property
    def steps(self) -> range:
        return range(self.pairs[-1][0] + 1)

    def look_aheads(self, step: int) -> list[int]:
        return [look_ahead for at, look_ahead in self.pairs if at == step]


def gather(study: Study, layout: Layout, agent: Agent, steady: bool = False) -> Evidence:
    """Collect the evidence. A planner without parameters is run here, once, in double precision.

    `steady` promises that the strategy's own parameters do not vary within a participant.
    """
    task, strategy = study.task, agent.strategy
    sizes.require_size(task.name, len(agent.depths), sizes.DEPTHS, "depths to tell apart", SMALLER)
    successors, problem = compile_blocks(task, study.blocks)
    problem, horizon = _narrow(layout.spread(problem)), layout.spread(study.blocks["steps"].to_numpy(int))
    action = step_array(study, layout, "action", task.actions)
    state = step_array(study, layout, "state", task.states)
    state = np.where(state < 0, state[0, layout.participant, layout.slot][layout.row], state)
    rule_step = np.minimum(np.arange(len(state)), successors.cost.shape[1] - 1)
    cell = (problem, rule_step[:, None, None], state)
    available = successors.available[cell]
    taken = np.where(action < 0, available.argmax(-1), action)
    horizons = tuple(np.unique(horizon).tolist())
    cases = product(agent.depths, range(len(state)), horizons)
    pairs = tuple(sorted({(step, n) for depth, step, h in cases for n in agent.look_aheads(depth, step, h)}))
    size = len(pairs) * len(task.actions) * layout.row.size
    sizes.require_size(task.name, size, sizes.CHOICE_VALUES, "action values in its played blocks", SMALLER)
    rows = [step for step, _ in pairs]
    seen = compact(taken[rows]), compact(action[rows] >= 0), tuple(map(compact, np.moveaxis(available[rows], -1, 0)))
    evidence = Evidence(agent, horizons, compact(horizon), pairs, *seen, size)
    if strategy.parameters and _trees_are_smaller(evidence, successors, layout.row.size):
        trees = (
            build_tree(strategy, successors, problem, step, _narrow(visited), evidence.look_aheads(step)[-1])
            for step, visited in enumerate(state)
        )
        evidence = evidence._replace(trees=tuple(trees))
    else:
        problems, people = len(successors.cost), len(layout.row) if strategy.parameters or strategy.memory else 1
        batch = max(people, len(problem)) * problem.shape[1]
        if (steady or not strategy.parameters) and not strategy.memory and 2 * people * problems <= batch:
            evidence, batch = evidence._replace(problem=problem), people * problems
        planned = _backups(evidence) * len(task.states) * len(task.actions) * batch
        sizes.require_size(task.name, planned, sizes.PLANNED_VALUES, f"values to plan for {strategy.name}", SMALLER)
        table = build_table(strategy, successors, problem if evidence.problem is None else np.arange(problems)[None])
        evidence = evidence._replace(table=table, states=tuple(state[:, None]), size=size + planned)
    if strategy.memory:
        next_state = step_array(study, layout, "next_state", task.states)
        events = event_of(successors, (*cell, taken), next_state)
        events = events._replace(kind=np.where((action < 0) | (next_state < 0), -1, events.kind))
        fresh = layout.spread(~study.blocks.duplicated(study.block_key[:-1]).to_numpy())
        by_slot = Event(*(np.moveaxis(array, -1, 0) for array in events))
        evidence = evidence._replace(history=History(first_memory(agent, successors), by_slot, fresh.T))
    if not strategy.parameters:
        known = plan(np, python_scan, evidence, {})
        evidence = evidence._replace(known=known, table=None, states=(), problem=None, history=None, size=size)
        if len(state) == 1 and len(horizons) > 1:
            evidence = _capped(evidence, known)
    elif strategy not in STRATEGIES.values():  # a fault in the user's code shows most plainly in NumPy
        typical = {
            own.name: np.full((len(layout.row), 1), own.natural(np, own.prior.mean)) for own in strategy.parameters
        }
        plan(np, python_scan, evidence, typical)
    return evidence


def _capped(evidence: Evidence, known: tuple[Array, ...]) -> Evidence:
    """Where only first steps were played, one row for each depth serves all horizons."""
    depths = np.unique(np.minimum(evidence.agent.depths, evidence.horizons[-1]))
    rows = np.searchsorted(evidence.look_aheads(0), np.minimum(depths[:, None, None], evidence.horizon))
    known = tuple(np.take_along_axis(gain, rows, 0) for gain in known)
    return evidence._replace(pairs=tuple((0, depth) for depth in depths.tolist()), known=known, capped=True)


def _narrow(array: np.ndarray) -> np.ndarray:
    return array[:1] if (array == array[:1]).all() else array


def _backups(evidence: Evidence) -> int:
    """How many times a table is backed up in one pass. Steps share their work unless rules or memory differ."""
    task, remembers = evidence.agent.task, evidence.agent.strategy.memory is not None
    needed = ((step, step + level, n - level) for step, n in evidence.pairs for level in range(n))
    return len({(now * remembers, then * task.step_dependent, n) for now, then, n in needed})


def _trees_are_smaller(evidence: Evidence, successors: Successors, blocks: int) -> bool:
    strategy = evidence.agent.strategy
    edges = int(believed(strategy, successors).any((0, 1, 2)).sum())
    needed = [evidence.look_aheads(step) for step in evidence.steps]
    in_trees = sum(edges**level for step in needed for look_ahead in step for level in range(1, look_ahead + 1))
    in_table = edges * successors.cost.shape[2] * _backups(evidence)
    return in_trees <= TREE_FAVOUR * in_table and in_trees <= max(SMALL_TREES, TREE_EDGES / blocks)


def python_scan(advance: Callable, carry: Any, inputs: tuple[np.ndarray, ...]) -> tuple[Any, np.ndarray]:
    """`jax.lax.scan` for NumPy, for a tuple of inputs and one output."""
    outputs = []
    for items in zip(*inputs, strict=True):
        carry, output = advance(carry, items)
        outputs.append(output)
    return carry, np.stack(outputs)


def _memories(xp: Any, scan: Callable, evidence: Evidence, values: Values) -> Sequence[Sequence[Array]]:
    """The memory before each step: axes (step, item, participant, slot)."""
    history, strategy = evidence.history, evidence.agent.strategy
    if history is None or strategy.memory is None or not history.start:
        return [()] * len(evidence.steps)
    update, names = strategy.memory.update, [parameter.name for parameter in strategy.parameters]

    def advance(memory: Any, block: tuple[Array, ...]) -> tuple[Any, Array]:
        fresh, kind, hit, reward, *own = block
        memory = tuple(xp.where(fresh, start, item) for start, item in zip(history.start, memory, strict=True))
        before = []
        for step in evidence.steps:
            before.append(xp.stack(memory))
            memory = update(memory, Event(kind[step], hit[step], reward[step]), dict(zip(names, own, strict=True)))
        return memory, xp.stack(before)

    own = [xp.broadcast_to(values[name], history.fresh.T.shape).T for name in names]
    blank = tuple(xp.zeros_like(history.events.hit[0, 0]) for _ in history.start)
    return xp.moveaxis(scan(advance, blank, (history.fresh, *history.events, *own))[1], 0, -1)


def _at_visited(xp: Any, evidence: Evidence, step: int, array: Array) -> Array:
    """Look up one of a table's arrays at the state of each block."""
    if evidence.problem is None or np.ndim(array) == 0 or array.shape[2] == 1:
        return at_nodes(xp, array, evidence.states[step], evidence.horizons[-1])
    states, people, _ = array.shape
    return array[evidence.states[step] * (states > 1), xp.arange(people)[:, None], evidence.problem]


def plan(xp: Any, scan: Callable, evidence: Evidence, values: Values) -> tuple[Array, ...]:
    """The advantage of each action after the first, with axes (pair, participant, slot), at the visited states."""
    if evidence.known is not None:
        return evidence.known
    rows, solve = [], None
    for step, memory in enumerate(_memories(xp, scan, evidence, values)):
        mind = Mind(evidence.agent, values, tuple(memory))
        if evidence.table and (solve is None or evidence.history):
            solve = evidence.table.solve(xp, mind)
        for look_ahead in evidence.look_aheads(step):
            if solve:
                everywhere = advantages(evidence.agent, solve(step, look_ahead))
                rows.append([_at_visited(xp, evidence, step, gain) for gain in everywhere])
            else:
                rows.append(advantages(evidence.agent, evidence.trees[step].solve(xp, mind, look_ahead)))
    shape = np.broadcast_shapes((1, 1, 1), *(np.shape(gain) for row in rows for gain in row))
    return tuple(xp.concatenate([xp.broadcast_to(gain, shape) for gain in gains]) for gains in zip(*rows, strict=True))
