"""Agents: their parts, the value recursion, depth and choice. Runs on NumPy or JAX, and imports only NumPy."""

from foreplan.agents.agent import Agent, make_agent
from foreplan.agents.built_in import PARTS, STRATEGIES
from foreplan.agents.parameters import Parameter, Prior
from foreplan.agents.parts import Part, Strategy, Values

__all__ = ["PARTS", "STRATEGIES", "Agent", "Parameter", "Part", "Prior", "Strategy", "Values", "make_agent"]
