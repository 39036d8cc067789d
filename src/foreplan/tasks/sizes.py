"""How large a task may be. Each limit is checked before the work that it guards."""

from foreplan.errors import InputError

STATES = 10_000
ACTIONS = 12
OUTCOMES = 32
"""Of one action in one state."""
DEPTHS = 12
TRANSITIONS = 10_000_000
"""Distinct blocks × states × actions, × steps where the rules depend on the step: the calls of the rule."""
SUCCESSORS = 40_000_000
"""Transitions × the most outcomes of any of them."""
PLANNED_VALUES = 250_000_000
"""Values that one pass of a planner with parameters may work out."""
CHOICE_VALUES = 100_000_000
"""Blocks × actions × pairs of a step and a look-ahead, in one fit."""


def require_size(task: str, count: int, limit: int, what: str, advice: str = "") -> None:
    if count > limit:
        raise InputError(f"Task {task} is too large: it has {count:,} {what}, and the limit is {limit:,}.{advice}")
