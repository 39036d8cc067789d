"""Labels for states that a table's cell cannot hold, such as tuples: `(3, 2)` is written `3_2`."""

from collections.abc import Callable, Hashable, Sequence
from enum import Enum
from numbers import Integral
from typing import Any


def label(state: Hashable) -> str:
    if isinstance(state, tuple):
        return "_".join(map(label, state))
    if isinstance(state, frozenset):
        return "{" + " ".join(sorted(map(label, state))) + "}"
    return state.name if isinstance(state, Enum) else str(state)


def are_plain(states: Sequence[Hashable]) -> bool:
    """Whether they are all text or all whole numbers, and so serve as their own labels."""
    kinds = set(map(type, states))
    return kinds <= {str} or all(issubclass(kind, Integral) and not issubclass(kind, bool | Enum) for kind in kinds)


class Labelled:
    """A task's functions, translated so that they take and give labels."""

    def __init__(self, states: Sequence[Hashable], rule: Callable, level: Any, draw: Any, final: Any) -> None:
        self.labels = {state: label(state) for state in states}
        self.states = {text: state for state, text in self.labels.items()}
        self._rule, self._level, self._draw, self._final = rule, level, draw, final

    def rule(self, block: Any, step: int, state: str, action: str) -> Any:
        transition = self._rule(block, step, self.states[state], action)
        if not hasattr(transition, "outcomes"):
            return transition
        outcomes = [(self.labels.get(to, to), chance, reward) for to, chance, reward in transition.outcomes]
        return type(transition)(outcomes, *transition[1:])

    def level(self, block: Any) -> str:
        return self._level({**block, "start": self.states[block["start"]]})

    def final(self, block: Any, state: str) -> bool:
        return self._final(block, self.states[state])

    def draw(self, rng: Any) -> Any:
        def labelled(block: Any) -> Any:
            return {**block, "start": self.labels.get(block["start"], block["start"])}

        drawn = self._draw(rng)
        return list(map(labelled, drawn)) if isinstance(drawn, list) else labelled(drawn)
