"""How far ahead do people plan, and how far ahead should an agent plan?

`__init__.pyi` lists the public names. They load on first use, so that importing the package starts neither JAX nor
pandas.
"""

from importlib import import_module
from typing import Any

import lazy_loader

_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    return import_module("importlib.metadata").version("foreplan") if name == "__version__" else _public(name)
