"""How far ahead do people plan, and how far ahead should an agent plan?

Names load on first use, so that importing the package starts neither JAX nor pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from foreplan.collector import collector_paused

if TYPE_CHECKING:
    from foreplan import meta
    from foreplan.api.designing import design, evaluate_design
    from foreplan.api.example import demo
    from foreplan.api.fitting import fit
    from foreplan.api.rehearsal_results import CrossFit, Power, Recovery
    from foreplan.api.rehearsals import crossfit, power, recover
    from foreplan.api.results import Fit, load, report
    from foreplan.api.scoring import score
    from foreplan.api.tradeoffs import Tradeoffs, strategies
    from foreplan.data import Study, read
    from foreplan.errors import InputError
    from foreplan.experiment import Records, jspsych_plugin, records, resume_link, serve, wording
    from foreplan.planning import Event, Memory, Option, Parameter, Prior, Strategy, Values, array_library
    from foreplan.simulation import Simulation, built_in_design, simulate
    from foreplan.tasks import Block, Column, Condition, Outcome, Task, Transition

__all__ = [
    "Block",
    "Column",
    "Condition",
    "CrossFit",
    "Event",
    "Fit",
    "InputError",
    "Memory",
    "Option",
    "Outcome",
    "Parameter",
    "Power",
    "Prior",
    "Records",
    "Recovery",
    "Simulation",
    "Strategy",
    "Study",
    "Task",
    "Tradeoffs",
    "Transition",
    "Values",
    "array_library",
    "built_in_design",
    "crossfit",
    "demo",
    "design",
    "evaluate_design",
    "fit",
    "jspsych_plugin",
    "load",
    "meta",
    "power",
    "read",
    "records",
    "recover",
    "report",
    "resume_link",
    "score",
    "serve",
    "simulate",
    "strategies",
    "wording",
]

_HOMES = {
    "api.designing": ("design", "evaluate_design"),
    "api.example": ("demo",),
    "api.fitting": ("fit",),
    "api.rehearsal_results": ("CrossFit", "Power", "Recovery"),
    "api.rehearsals": ("crossfit", "power", "recover"),
    "api.results": ("Fit", "load", "report"),
    "api.tradeoffs": ("Tradeoffs", "strategies"),
    "api.scoring": ("score",),
    "data": ("Study", "read"),
    "errors": ("InputError",),
    "experiment": ("Records", "jspsych_plugin", "records", "resume_link", "serve", "wording"),
    "planning": ("Event", "Memory", "Option", "Parameter", "Prior", "Strategy", "Values", "array_library"),
    "tasks": ("Block", "Column", "Condition", "Outcome", "Task", "Transition"),
    "simulation": ("Simulation", "built_in_design", "simulate"),
}


def __getattr__(name: str) -> Any:
    if name == "meta":
        return import_module("foreplan.meta")
    if name == "__version__":
        return import_module("importlib.metadata").version("foreplan")
    for home, names in _HOMES.items():
        if name in names:
            with collector_paused():
                return getattr(import_module(f"foreplan.{home}"), name)
    raise AttributeError(f"module 'foreplan' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
