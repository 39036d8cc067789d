"""An agent at one moment, and the one place where its parts' hooks are called."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foreplan.agents.agent import Agent
from foreplan.agents.arrays import Array
from foreplan.agents.memory import MemoryShapes
from foreplan.agents.parts import Option, Part, Situation, Values
from foreplan.agents.world import Place
from foreplan.errors import InputError


@dataclass(frozen=True)
class Mind:
    """Its parameter values and what it remembers. `read` collects the fields of situations that hooks have read."""

    agent: Agent
    values: Values
    memory: Array = None
    shapes: MemoryShapes | None = None
    read: set[str] = field(default_factory=set)

    def situations(self, hook: str, place: Place, **more: Any) -> Iterator[tuple[Part, Situation]]:
        """Each part that has the hook, and what it sees."""
        for index, part in enumerate(self.agent.parts):
            if getattr(part, hook) or (part.memory and getattr(part.memory, hook, None)):
                memory = self.shapes.items(self.memory, index) if self.shapes and self.memory is not None else ()
                fields = place._asdict() | more | {"memory": memory, "reward_unit": self.agent.task.reward_unit}
                yield part, Situation(fields, self.read)

    def ask(self, part: Part, hook: str, *arguments: Any) -> Array:
        """A hook's one array."""
        answer = getattr(part, hook)(*arguments, self.values)
        if answer is None or isinstance(answer, list | tuple):
            raise InputError(f"{part.name}: {hook} must return one number or array.")
        return _finite(part, hook, answer)

    def ask_each(self, part: Part, hook: str, option: Option) -> tuple[Array, ...]:
        """A hook's array for each of an option's outcomes."""
        if getattr(part, hook):
            answer = getattr(part, hook)(option, self.values)
        else:
            answer = getattr(part.memory, hook)(option.situation.memory, option, self.values)
        if not isinstance(answer, list | tuple) or len(answer) != len(option.reward):
            raise InputError(f"{part.name}: {hook} must return a list with one item for each outcome.")
        return tuple(_finite(part, hook, item) for item in answer)


def _finite(part: Part, hook: str, value: Array) -> Array:
    """Only NumPy's values can be looked at; a fit works some out before it samples."""
    if isinstance(value, np.ndarray | float) and not np.isfinite(value).all():
        raise InputError(f"{part.name}: {hook} gives values that are not finite. Does it divide by zero?")
    return value
