"""How far ahead do people plan, and how far ahead should an agent plan?

Names load on first use, so that importing the package starts neither JAX nor pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foreplan import meta
    from foreplan.api.example import demo
    from foreplan.api.fitting import fit
    from foreplan.api.results import Fit, load
    from foreplan.data import Study, read
    from foreplan.errors import InputError
    from foreplan.simulation import Simulation, built_in_design, simulate

__all__ = [
    "Fit",
    "InputError",
    "Simulation",
    "Study",
    "built_in_design",
    "demo",
    "fit",
    "load",
    "meta",
    "read",
    "simulate",
]

_HOMES = {
    "api.example": ("demo",),
    "api.fitting": ("fit",),
    "api.results": ("Fit", "load"),
    "data": ("Study", "read"),
    "errors": ("InputError",),
    "simulation": ("Simulation", "built_in_design", "simulate"),
}


def __getattr__(name: str) -> Any:
    if name == "meta":
        return import_module("foreplan.meta")
    if name == "__version__":
        return import_module("importlib.metadata").version("foreplan")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"foreplan.{home}"), name)
    raise AttributeError(f"module 'foreplan' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
