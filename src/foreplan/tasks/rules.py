"""What a task is: plain rules that say what an action does in a block."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

Block = Mapping[str, Any]
"""A block's description: the task's columns, `steps` and `start`."""


class Outcome(NamedTuple):
    """One place where an action can end."""

    state: Hashable
    probability: float
    reward: float


class Transition(NamedTuple):
    """What one action does in one state. `kind` names the sort of uncertainty, which a learner tracks separately."""

    outcomes: Sequence[Outcome]
    cost: float = 0.0
    kind: str | None = None


class Column(NamedTuple):
    """A column that describes a block. `values` lists what is allowed (None: any number)."""

    name: str
    values: tuple[Hashable, ...] | None = None
    default: Hashable | None = None


class Condition(NamedTuple):
    """The task's experimental factor: its name, its levels from least to most, and a block's level."""

    name: str
    levels: tuple[str, ...]
    of: Callable[[Block], str]


@dataclass(frozen=True)
class Task:
    """A family of small finite-horizon decision problems, one for each block description.

    `rule(block, step, state, action)` returns the transition, or None where the action is unavailable. It sees the
    task's columns only. `step` counts from 0, and is always 0 unless `step_dependent` is set. `depths` names the depths
    worth telling apart (None: all, up to the longest horizon). `draw_block` makes a random block for designs.
    """

    name: str
    states: tuple[Hashable, ...]
    actions: tuple[str, ...]
    columns: tuple[Column, ...]
    rule: Callable[[Block, int, Any, str], Transition | None]
    reward_unit: float = 1.0
    condition: Condition | None = None
    kinds: tuple[str, ...] = ()
    step_dependent: bool = False
    depths: tuple[int, ...] | None = None
    draw_block: Callable[[np.random.Generator], Block] | None = None

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]
