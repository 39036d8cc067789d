"""The one value recursion, and its two drivers: over a table of all states, and over the trees under a few.

Arrays in a `Layer` have the axes (node, *batch), each of which may have length 1. Action values come back as one array
for each action.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from foreplan.agents.agent import Agent
from foreplan.agents.arrays import NEVER, Array, choose, compact, total
from foreplan.agents.mind import Mind
from foreplan.agents.parts import Option, Values
from foreplan.agents.world import Place, World, believed
from foreplan.tasks import Successors

FUSED_STATES, FUSED_STEPS = 8, 3
"""A few selections fuse with their neighbours, and a gather does not. More cost more in compiling than they save."""

Solved = Callable[[int, int], list[list[Array]]]
"""From (step, look-ahead) to each action's Q in each of a table's layers."""
Later = Sequence[Sequence[Array]]
"""V after each outcome of each action. Empty where nothing counts after them."""


class Layer(NamedTuple):
    """Every action's option at one set of nodes. `after` has each outcome's node, where nodes are not the states."""

    options: tuple[Option, ...]
    place: Place
    final: Array
    after: tuple[tuple[Array, ...], ...] = ()


def each_outcome(mind: Mind, layer: Layer, step: int, option: Option, hook: str) -> list[tuple[Array, ...]]:
    """What each part that has the hook says of an option's outcomes."""
    asked = mind.situations(hook, layer.place, step=step)
    return [mind.ask_each(part, hook, option._replace(situation=situation)) for part, situation in asked]


def backup(mind: Mind, layer: Layer, step: int, later: Later, choosing: bool) -> list[Array]:
    """Q of each action. `choosing` marks the action being chosen now, as against one imagined further on."""
    result = []
    for option in layer.options:
        felt = option
        for hook, field in (("believe", "probability"), ("utility", "reward")):
            for part, situation in mind.situations(hook, layer.place, step=step):
                felt = felt._replace(**{field: mind.ask_each(part, hook, felt._replace(situation=situation))})
        worth = list(felt.reward)
        if later:
            future = later[option.action]
            for factors in each_outcome(mind, layer, step, option, "onward"):
                future = [factor * value for factor, value in zip(factors, future, strict=True)]
            worth = [reward + value for reward, value in zip(worth, future, strict=True)]
        expected = total([chance * value for chance, value in zip(felt.probability, worth, strict=True)])
        if choosing or mind.agent.discount_scope == "tree":
            for part, situation in mind.situations("weight", layer.place, step=step):
                expected = mind.ask(part, "weight", option._replace(situation=situation)) * expected
        result.append(expected - option.cost)
    return result


def _best(xp: Any, layer: Layer, q: list[Array]) -> Array:
    open_q = [choose(xp, option.available, value, NEVER) for option, value in zip(layer.options, q, strict=True)]
    return choose(xp, layer.final, 0.0, reduce(lambda best, value: xp.where(value > best, value, best), open_q))


def _in_one_loop(
    xp: Any, mind: Mind, layer: Layer, step: int, later: Later, choosing: bool
) -> tuple[list[Array], Array]:
    """Each action's Q less the first's, and V. Compiled, these are all that is stored."""

    def both(arguments: tuple[Layer, Values, Later]) -> tuple[list[Array], Array]:
        layer, values, later = arguments
        first, *others = q = backup(replace(mind, values=values), layer, step, later, choosing)
        return [value - first for value in others], _best(xp, layer, q)

    gains, best = xp.fused(both, (layer._replace(after=()), mind.values, later))
    return [0.0, *gains], best


def _with_nodes(value: Array, axes: int) -> Array:
    """Give an array a node axis even where all nodes are alike."""
    return value[(None,) * (axes - np.ndim(value))] if np.ndim(value) else value


def taken(xp: Any, array: Array, nodes: Array) -> Array:
    """Along the first axis. A flat array takes `nodes` of any shape."""
    if array.ndim == 1:
        return array[nodes] if xp is np else array.at[nodes].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return xp.take_along_axis(array, nodes, axis=0, **({} if xp is np else {"mode": "promise_in_bounds"}))


def at_nodes(xp: Any, pieces: Sequence[Array], nodes: Array, reach: int = 1) -> Array:
    """Look up `nodes` (any number, *batch) in an array (node, *batch), in a plan that reaches so many steps ahead.

    The array comes whole, or else in one piece for each node.
    """
    if len(pieces) == 1:
        (array,) = pieces
        if np.ndim(array) == 0 or len(array) == 1:
            return array
        if len(array) > FUSED_STATES or reach > FUSED_STEPS:
            return array[nodes : nodes + 1] if np.ndim(nodes) == 0 else taken(xp, array, nodes)
        pieces = [array[node : node + 1] for node in range(len(array))]
    if np.ndim(nodes) == 0:
        return pieces[nodes]
    return reduce(lambda found, node: xp.where(nodes == node, pieces[node], found), range(1, len(pieces)), pieces[0])


class StateTable(NamedTuple):
    """All states, for each step that has rules of its own: in one layer, or else unrolled into a layer each.

    The layers of an unrolled table have no node axis. A table may instead have layers for each look-ahead from 0 on,
    of just the states that are `reached` with that one.
    """

    layers: tuple[tuple[Layer, ...], ...]
    axes: int
    reached: tuple[tuple[tuple[Layer, ...], ...], ...] = ()

    @property
    def unrolled(self) -> bool:
        return len(self.layers[0]) > 1

    def rule_step(self, step: int) -> int:
        return min(step, len(self.layers) - 1)

    def at(self, step: int, look_ahead: int) -> tuple[Layer, ...]:
        return (self.reached[look_ahead] if self.reached else self.layers)[self.rule_step(step)]

    def solve(self, xp: Any, mind: Mind) -> Solved:
        """Steps share their work unless a hook reads them. An `xp` that fuses may get Q less the first action's."""
        return _Solution(xp, self, mind).q


class _Solution:
    """A table's values, each worked out when first asked for.

    Closures that call each other would form a cycle, and keep these large arrays until the next garbage collection.
    """

    def __init__(self, xp: Any, table: StateTable, mind: Mind) -> None:
        self.xp, self.table, self.mind = xp, table, mind
        self.solved: dict[tuple, list[tuple[list[Array], Array | None]]] = {}

    def q(self, step: int, look_ahead: int) -> list[list[Array]]:
        return [q for q, _ in self._backed_up(step, look_ahead, True)]

    def _leaf(self, layer: Layer, step: int) -> Array:
        asked = self.mind.situations("leaf", layer.place, step=step)
        leaves = [self.mind.ask(part, "leaf", seen) for part, seen in asked]
        return choose(self.xp, layer.final, 0.0, _with_nodes(total(leaves), self.table.axes))

    def _values(self, step: int, look_ahead: int) -> list[Array]:
        layers, agent = self.table.at(step, look_ahead), self.mind.agent
        if not look_ahead:
            return [self._leaf(layer, step) for layer in layers if any(part.leaf for part in agent.parts)]
        found = zip(layers, self._backed_up(step, look_ahead, agent.discount_scope == "tree"), strict=True)
        return [_best(self.xp, layer, q) if best is None else best for layer, (q, best) in found]

    def _backed_up(self, step: int, look_ahead: int, choosing: bool) -> list[tuple[list[Array], Array | None]]:
        """Each layer's Q, and V if that comes with it."""
        xp, table, mind = self.xp, self.table, self.mind

        def key() -> tuple:
            return step if "step" in mind.read else table.rule_step(step), look_ahead, choosing

        def of_layer(layer: Layer) -> tuple[list[Array], Array | None]:
            ends = layer.after or [option.next_state for option in layer.options]
            later = [[at_nodes(xp, after, nodes, look_ahead) for nodes in each] for each in ends if after]
            if table.reached and hasattr(xp, "fused"):
                return _in_one_loop(xp, mind, layer, step, later, choosing)
            return [_with_nodes(q, table.axes) for q in backup(mind, layer, step, later, choosing)], None

        if key() not in self.solved:
            after = self._values(step + 1, look_ahead - 1)
            found = list(map(of_layer, table.at(step, look_ahead)))
            self.solved[key()] = found
        return self.solved[key()]


class Tree(NamedTuple):
    """The believed tree under one state, level by level, for agents without a leaf value.

    A level lists the nodes after every parent's first outcome of the first action, then after the next, and so on.
    """

    levels: tuple[Layer, ...]
    step: int
    axes: int

    def solve(self, xp: Any, mind: Mind, look_ahead: int, level: int = 0, nodes: int = 1) -> list[Array]:
        """Q at the root, with a node axis of length 1, or else at a `level` that has so many `nodes`."""
        layer, later = self.levels[level], []
        if level + 1 < look_ahead:
            first = np.cumsum([0, *(len(option.reward) for option in layer.options)]).tolist()
            below = self.solve(xp, mind, look_ahead, level + 1, nodes * first[-1])
            value = _with_nodes(_best(xp, self.levels[level + 1], below), self.axes)

            def after(edge: int) -> Array:
                return value if np.ndim(value) == 0 or len(value) == 1 else value[edge * nodes : (edge + 1) * nodes]

            later = [list(map(after, range(*edges))) for edges in pairwise(first)]
        return backup(mind, layer, self.step + level, later, level == 0)


def layer_at(agent: Agent, world: World, problem: np.ndarray, step: int, states: np.ndarray) -> Layer:
    """Gather the options at `states` (node, *batch), leaving out the outcomes that are never believed."""
    rules = Successors(*(array[:, world.rules.rule_step(step), None] for array in world.rules))
    belief, hit = believed(agent.parts, rules), rules.probability[..., 0]
    # Padding slots point where that slot does in other problems, so that the successors compact to one list.
    next_state = np.where(rules.probability > 0, rules.next_state, rules.next_state.max(0).clip(0))
    rest = (rules.cost, rules.available, hit, np.where(hit < 1, rules.kind, -1))

    def option(action: int) -> Option:
        def gather(array: np.ndarray) -> Array:
            return compact(array[:, 0, :, action][problem, states])

        slots = np.flatnonzero(belief[:, :, :, action].any((0, 1, 2)))
        outcomes = (tuple(gather(array[..., slot]) for slot in slots) for array in (next_state, belief, rules.reward))
        return Option(*outcomes, *map(gather, rest), action)  # type: ignore[call-arg]

    options = tuple(map(option, range(belief.shape[3])))
    return Layer(options, world.place(problem, states), compact(rules.final[:, 0][problem, states]))


def build_table(agent: Agent, world: World, problem: np.ndarray, unrolled: bool = False) -> StateTable:
    """The table for a batch of blocks, given each one's problem index."""
    problems, steps, states, _ = world.rules.cost.shape
    if problem.size < problems:
        used, index = np.unique(problem, return_inverse=True)
        world, problem = world.only(used), index.reshape(problem.shape)
    every = np.arange(states).reshape(-1, *[1] * problem.ndim)
    pieces = every if unrolled else [every]
    layers = (tuple(layer_at(agent, world, problem, step, piece) for piece in pieces) for step in range(steps))
    return StateTable(tuple(layers), pieces[0].ndim)


def build_tree(agent: Agent, world: World, problem: np.ndarray, step: int, state: np.ndarray, levels: int) -> Tree:
    """The tree under `state` (*batch) at `step`."""
    layers, states = [], state[None]
    for level in range(levels):
        layers.append(layer_at(agent, world, problem, step + level, states))
        shape = np.broadcast_shapes(states.shape, problem.shape)
        states = np.concatenate(
            [np.broadcast_to(to, shape) for option in layers[-1].options for to in option.next_state]
        )
    return Tree(tuple(layers), step, states.ndim)
