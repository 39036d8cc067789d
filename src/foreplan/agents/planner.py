"""The one value recursion, and its two drivers: over a table of all states, and over the trees under a few.

Arrays in an `Option` have the axes (node, *batch), each of which may have length 1. Action values come back as one
array for each action.
"""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from foreplan.agents.agent import Agent
from foreplan.agents.arrays import NEVER, Array, choose, compact, total
from foreplan.agents.strategies import Option, Strategy, Values
from foreplan.errors import InputError
from foreplan.tasks import Successors

Layer = tuple[Option, ...]
"""Every action's option at one set of nodes."""
FUSED_STEPS = 3
"""Fusing the look-ups of more steps than this costs more in compiling than it saves in running."""


class Mind(NamedTuple):
    """An agent at one moment: its parameter values, and what it remembers."""

    agent: Agent
    values: Values
    memory: Sequence[Array] = ()

    def with_axes(self, axes: int) -> "Mind":
        """Give its arrays a node axis too, so that a value has one even where all nodes are alike."""

        def lifted(array: Array) -> Array:
            return array[(None,) * (axes - np.ndim(array))] if np.ndim(array) else array

        own = {parameter.name for parameter in self.agent.strategy.parameters}
        values = {name: lifted(value) for name, value in self.values.items() if name in own}
        return Mind(self.agent, values, tuple(map(lifted, self.memory)))


def backup(mind: Mind, layer: Layer, later: Callable[[int, int], Array] | None, choosing: bool) -> list[Array]:
    """Q of each action, given V after each (action, outcome); `later` is None where the look-ahead ends.

    `choosing` marks the action being chosen now, as against one imagined further on.
    """
    strategy, values = mind.agent.strategy, mind.values
    result = []
    for action, option in enumerate(layer):
        belief = strategy.memory.believe(mind.memory, option, values) if strategy.memory else option.probability
        worth = list(option.reward)
        _require_one_each(strategy, "its memory's believe", belief, option)
        if later:
            onward = strategy.onward(option, values) if strategy.onward else [1.0] * len(worth)
            _require_one_each(strategy, "onward", onward, option)
            worth = [reward + onward[outcome] * later(action, outcome) for outcome, reward in enumerate(worth)]
        expected = total([chance * value for chance, value in zip(belief, worth, strict=True)])
        if strategy.weight and (choosing or mind.agent.discount_scope == "tree"):
            weight = strategy.weight(option, values)
            if weight is None or isinstance(weight, list | tuple):
                raise InputError(f"Strategy {strategy.name}: weight must return one number or array.")
            expected = weight * expected
        if strategy.weight or strategy.onward or strategy.memory:
            _require_finite(strategy, expected)
        result.append(expected - option.cost)
    return result


def _require_one_each(strategy: Strategy, plug_in: str, given: Any, option: Option) -> None:
    if not isinstance(given, list | tuple) or len(given) != len(option.reward):
        raise InputError(f"Strategy {strategy.name}: {plug_in} must return a list with one item for each outcome.")


def _require_finite(strategy: Strategy, value: Array) -> None:
    """Only NumPy's values can be looked at; a fit works some out before it samples."""
    if isinstance(value, np.ndarray | float) and not np.isfinite(value).all():
        raise InputError(f"Strategy {strategy.name} gives values that are not finite. Does it divide by zero?")


def _best(xp: Any, layer: Layer, q: list[Array]) -> Array:
    open_q = [choose(xp, option.available, value, NEVER) for option, value in zip(layer, q, strict=True)]
    return reduce(lambda best, value: xp.where(value > best, value, best), open_q)


def at_nodes(xp: Any, array: Array, nodes: Array, reach: int = 1) -> Array:
    """Look up an array (node, *batch) at `nodes` (any number, *batch), in a plan that reaches so many steps ahead."""
    if np.ndim(array) == 0 or array.shape[0] == 1:
        return array
    if np.ndim(nodes) == 0:
        return array[nodes : nodes + 1]
    if len(array) <= 8 and reach <= FUSED_STEPS:  # a few selections fuse with their neighbours; a gather does not
        return reduce(lambda found, node: xp.where(nodes == node, array[node], found), range(1, len(array)), array[:1])
    return xp.take_along_axis(array, nodes, axis=0)


class Table(NamedTuple):
    """One layer of all states, or one for each step where the rules depend on it."""

    layers: tuple[Layer, ...]
    axes: int

    def layer(self, step: int) -> Layer:
        return self.layers[min(step, len(self.layers) - 1)]

    def solve(self, xp: Any, mind: Mind) -> Callable[[int, int], list[Array]]:
        """A function from (step, look-ahead) to Q at every state. Its calls share their work."""
        everywhere, mind = mind.agent.discount_scope == "tree", mind.with_axes(self.axes)

        @cache
        def q(step: int, look_ahead: int, choosing: bool) -> list[Array]:
            layer, after = self.layer(step), min(step + 1, len(self.layers) - 1)
            if look_ahead == 1:
                return backup(mind, layer, None, choosing)
            value = _best(xp, self.layer(after), q(after, look_ahead - 1, everywhere))
            return backup(mind, layer, lambda a, k: at_nodes(xp, value, layer[a].next_state[k], look_ahead), choosing)

        return lambda step, look_ahead: q(min(step, len(self.layers) - 1), look_ahead, True)


class Tree(NamedTuple):
    """The believed tree under one state, level by level.

    A level lists the nodes after every parent's first outcome of the first action, then after the next, and so on.
    """

    levels: tuple[Layer, ...]
    axes: int

    def solve(self, xp: Any, mind: Mind, look_ahead: int) -> list[Array]:
        """Q at the root, with a node axis of length 1."""
        mind = mind.with_axes(self.axes)

        def q(level: int, nodes: int) -> list[Array]:
            layer = self.levels[level]
            if level + 1 == look_ahead:
                return backup(mind, layer, None, level == 0)
            first = np.cumsum([0, *(len(option.reward) for option in layer)]).tolist()
            value = _best(xp, self.levels[level + 1], q(level + 1, nodes * first[-1]))

            def later(action: int, outcome: int) -> Array:
                start = (first[action] + outcome) * nodes
                return value if np.ndim(value) == 0 or len(value) == 1 else value[start : start + nodes]

            return backup(mind, layer, later, level == 0)

        return q(0, 1)


def believed(strategy: Strategy, successors: Successors) -> np.ndarray:
    """The strategy's fixed belief, shaped like `successors.probability`."""
    true = successors.probability
    if strategy.belief is None:
        return true
    belief = np.asarray(strategy.belief(true.copy()))
    if belief.shape != true.shape or belief.dtype.kind not in "biuf":
        raise InputError(f"Strategy {strategy.name}: belief must return an array shaped like the one that it gets.")
    faulty = ~(np.abs(np.einsum("...o->...", belief, dtype=float) - 1) < 1e-6)
    if faulty.any() or (faulty := ((belief < 0) | ((belief > 0) & (true == 0))).any(-1)).any():
        cell = tuple(np.argwhere(faulty)[0])
        raise InputError(
            f"Strategy {strategy.name}: belief turns the probabilities {true[cell].tolist()} into "
            f"{belief[cell].tolist()}. They must sum to one, and leave what is impossible at zero."
        )
    return belief.astype(float, copy=False)


def _layer(strategy: Strategy, successors: Successors, problem: np.ndarray, step: int, states: np.ndarray) -> Layer:
    """Gather the options at `states` (node, *batch), leaving out the outcomes that are never believed."""
    step = min(step, successors.cost.shape[1] - 1)
    successors = Successors(*(array[:, step : step + 1] for array in successors))
    belief = believed(strategy, successors)
    hit = successors.probability[..., 0]
    # Padding slots point where that slot does in other problems, so that the successors compact to one list.
    next_state = np.where(successors.probability > 0, successors.next_state, successors.next_state.max(0))
    rest = (successors.cost, successors.available, hit, np.where(hit < 1, successors.kind, -1))

    def option(action: int) -> Option:
        def gather(array: np.ndarray) -> Array:
            return compact(array[:, 0, :, action][problem, states])

        slots = np.flatnonzero(belief[:, :, :, action].any((0, 1, 2)))
        outcomes = (
            tuple(gather(array[..., slot]) for slot in slots) for array in (next_state, belief, successors.reward)
        )
        return Option(*outcomes, *map(gather, rest))  # type: ignore[call-arg]

    return tuple(option(action) for action in range(belief.shape[3]))


def build_table(strategy: Strategy, successors: Successors, problem: np.ndarray) -> Table:
    """The table for a batch of blocks, given each one's problem index."""
    problems, steps, states, _ = successors.cost.shape
    if problem.size < problems:
        used, index = np.unique(problem, return_inverse=True)
        successors, problem = Successors(*(array[used] for array in successors)), index.reshape(problem.shape)
    every = np.arange(states).reshape(-1, *[1] * problem.ndim)
    return Table(tuple(_layer(strategy, successors, problem, step, every) for step in range(steps)), every.ndim)


def build_tree(
    strategy: Strategy, successors: Successors, problem: np.ndarray, step: int, state: np.ndarray, levels: int
) -> Tree:
    """The tree under `state` (*batch) at `step`."""
    layers, states = [], state[None]
    for level in range(levels):
        layers.append(_layer(strategy, successors, problem, step + level, states))
        shape = np.broadcast_shapes(states.shape, problem.shape)
        states = np.concatenate([np.broadcast_to(to, shape) for option in layers[-1] for to in option.next_state])
    return Tree(tuple(tuple(option._replace(next_state=()) for option in layer) for layer in layers), states.ndim)
