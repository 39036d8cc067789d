"""The value recursion, strategies, depth rules and the choice rule. Runs on NumPy or JAX, and imports only NumPy."""

from foreplan.agents.agent import SCOPES, Agent, make_agent
from foreplan.agents.arrays import array_library
from foreplan.agents.depth import DEPTH_RULES
from foreplan.agents.parameters import Parameter, Prior
from foreplan.agents.strategies import STRATEGIES, Event, Memory, Option, Strategy, Values, find_strategy

__all__ = [
    "DEPTH_RULES",
    "SCOPES",
    "STRATEGIES",
    "Agent",
    "Event",
    "Memory",
    "Option",
    "Parameter",
    "Prior",
    "Strategy",
    "Values",
    "array_library",
    "find_strategy",
    "make_agent",
]
