"""Arguments that several of the public functions take."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

from foreplan.agents.parts import Summand

Strategies: TypeAlias = str | Summand | Sequence[str | Summand] | None
Folder: TypeAlias = str | os.PathLike[str] | None


def listed(given: Any) -> list:
    """None, one or several formulas or strategies, as a list."""
    return [given] if isinstance(given, str | Summand) else list(given or ())
