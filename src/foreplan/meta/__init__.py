"""Planning to plan: how many samples should an agent draw before it acts, and of which actions?

The model is Kuperwajs and Ma's (2021). This package needs NumPy and SciPy only.
"""

from foreplan.meta.beliefs import Beliefs, posterior
from foreplan.meta.maximum import expected_gain, expected_max
from foreplan.meta.offline import Optimum, optimal_samples, optimum, utility_curve
from foreplan.meta.planners import Decision, plan_best_first, plan_online
from foreplan.meta.simulation import Simulation, simulate
from foreplan.meta.tables import figure_tables

__all__ = [
    "Beliefs",
    "Decision",
    "Optimum",
    "Simulation",
    "expected_gain",
    "expected_max",
    "figure_tables",
    "optimal_samples",
    "optimum",
    "plan_best_first",
    "plan_online",
    "posterior",
    "simulate",
    "utility_curve",
]
