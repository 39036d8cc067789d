"""Simulated agents, and the designs that they play."""

from foreplan.simulation.designs import built_in_design
from foreplan.simulation.studies import Simulation, simulate

__all__ = ["Simulation", "built_in_design", "simulate"]
