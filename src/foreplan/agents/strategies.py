"""Strategies: how a look-ahead treats uncertainty."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foreplan.agents.arrays import Array, total
from foreplan.agents.checks import check_strategy
from foreplan.agents.parameters import ALPHA, KAPPA, Parameter
from foreplan.errors import InputError, unknown
from foreplan.tasks.user_code import Definition, guard, load_definition, names_a_file

ON_ARRAYS = " It gets NumPy or JAX arrays: use arithmetic, comparisons and foreplan.array_library, not `if` or `math`."

Values = Mapping[str, Array]
"""Parameter values by name."""


class Option(NamedTuple):
    """One action, at many states at once. The first three fields list its believed outcomes, likeliest first.

    `hit` is the true probability of the likeliest outcome; `kind` indexes the task's kinds, or is -1.
    """

    next_state: tuple[Array, ...]
    probability: tuple[Array, ...]
    reward: tuple[Array, ...]
    cost: Array
    available: Array
    hit: Array
    kind: Array


class Event(NamedTuple):
    """What a step taught: the kind of transition (-1: none), whether it ended in its likeliest outcome, its reward."""

    kind: Array
    hit: Array
    reward: Array


class Memory(NamedTuple):
    """A few numbers that a strategy carries from step to step, afresh in each session.

    `start` gets the instructed hit probability of each kind. `believe` gives an option's outcome probabilities.
    """

    start: Callable[[tuple[float, ...]], tuple[float, ...]]
    update: Callable[[Sequence[Array], Event, Values], tuple[Array, ...]]
    believe: Callable[[Sequence[Array], Option, Values], Sequence[Array]]


@dataclass(frozen=True)
class Strategy(Definition):
    """The plug-ins of the one recursion  Q = -cost + weight * sum(belief * (reward + onward * V)).

    `belief` maps true probabilities (outcomes on the last axis) to believed ones, once, in NumPy; outcomes that it
    rules out are never visited. `weight`, `onward` and `memory` may use the parameters, in plain arithmetic. A strategy
    that does not `plan` picks every available action equally often.
    """

    name: str
    parameters: tuple[Parameter, ...] = ()
    belief: Callable[[np.ndarray], np.ndarray] | None = None
    weight: Callable[[Option, Values], Array] | None = None
    onward: Callable[[Option, Values], Sequence[Array]] | None = None
    memory: Memory | None = None
    plans: bool = True

    def __post_init__(self) -> None:
        check_strategy(self.name, self.parameters)
        where = f"Strategy {self.name}"
        settled = {"parameters": tuple(self.parameters), "belief": guard(self.belief, f"{where}: belief")}
        settled |= {part: guard(getattr(self, part), f"{where}: {part}", ON_ARRAYS) for part in ("weight", "onward")}
        if self.memory is not None:
            if not isinstance(self.memory, Memory):
                raise InputError(f"{where}: memory must be a Memory(start, update, believe), not {self.memory!r}.")
            parts = self.memory._asdict().items()
            settled["memory"] = Memory(*(guard(own, f"{where}: its memory's {part}", ON_ARRAYS) for part, own in parts))
        for name, value in settled.items():
            object.__setattr__(self, name, value)


def likeliest(probability: np.ndarray) -> np.ndarray:
    """Keep only the likeliest outcome; ties share equally."""
    best = np.isclose(probability, probability.max(-1, keepdims=True), rtol=1e-9, atol=0)
    return best / best.sum(-1, keepdims=True)


def hyperbolic(option: Option, values: Values) -> Array:
    """Discount an action by the odds against its likeliest outcome."""
    odds = (1 - option.hit) / option.hit
    return 1.0 if isinstance(odds, float) and odds == 0 else 1 / (1 + values["kappa"] * odds)


def _learn(hits: Sequence[Array], event: Event, values: Values) -> tuple[Array, ...]:
    return tuple(hit + (event.kind == kind) * values["alpha"] * (event.hit - hit) for kind, hit in enumerate(hits))


def _learned(hits: Sequence[Array], option: Option, values: Values) -> Sequence[Array]:
    if len(option.probability) == 1 or not hits:
        return option.probability
    change = total([(option.kind == kind) * (hit - option.hit) for kind, hit in enumerate(hits)])
    rest = 1 - change / (1 - option.hit + (option.hit == 1))
    return [option.probability[0] + change, *(miss * rest for miss in option.probability[1:])]


STRATEGIES = {
    strategy.name: strategy
    for strategy in (
        Strategy("full"),
        Strategy("pruning", belief=likeliest),
        Strategy("discounted-pruning", (KAPPA,), belief=likeliest, weight=hyperbolic),
        Strategy("discounted-full", (KAPPA,), weight=hyperbolic),
        Strategy("learning", (ALPHA,), memory=Memory(tuple, _learn, _learned)),
        Strategy("random", plans=False),
    )
}


def find_strategy(given: str | Strategy) -> tuple[Strategy, list[str]]:
    """The strategy of `NAME` or `FILE.py:NAME`, or the object, and the suffixes of a variant like `NAME+lapse`."""
    suffixes: list[str] = []
    if not isinstance(given, Strategy):
        file, name = re.fullmatch(r"(?is)(.*\.py(?=[:+]|$))?(.*)", str(given).strip()).groups("")  # type: ignore[union-attr]
        name, *suffixes = name.split("+")
        if names_a_file(file + name):
            given = load_definition(file + name, Strategy)
        elif name.lower() in STRATEGIES:
            given = STRATEGIES[name.lower()]
        else:
            raise unknown("strategy", name.lower(), STRATEGIES)
    if STRATEGIES.get(given.name.lower(), given) != given:
        raise InputError(f"{given.name} is the name of a built-in strategy. Give yours another.")
    return given, [suffix.lower() for suffix in suffixes]
