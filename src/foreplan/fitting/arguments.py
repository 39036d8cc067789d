"""Arguments that several of the public functions take."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import pandas as pd

from foreplan.agents import Strategy
from foreplan.data import read_design
from foreplan.simulation import built_in_design
from foreplan.tasks import Task, find_task

DEFAULT_TASK = "uncertain-planet"

Strategies: TypeAlias = str | Strategy | Sequence[str | Strategy] | None
Design: TypeAlias = str | os.PathLike[str] | pd.DataFrame | None
Folder: TypeAlias = str | os.PathLike[str] | None


def listed(given: Any) -> list:
    """None, one or several formulas or strategies, as a list."""
    return [given] if isinstance(given, str | Strategy) else list(given or ())


def task_and_design(task: str | Task | None, design: Design) -> tuple[Task, pd.DataFrame]:
    """The design that was given, or else the task's built-in one."""
    if design is not None:
        return read_design(design, task)
    found = find_task(task or DEFAULT_TASK)
    return found, built_in_design(found)
