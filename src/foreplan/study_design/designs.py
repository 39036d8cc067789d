"""Each task's built-in design, which comes from the search."""

from functools import cache
from pathlib import Path

import pandas as pd

from foreplan.data import read_design
from foreplan.study_design.block_search import BUDGET, search
from foreplan.tasks import TASKS, Task, find_task

BLOCKS = 144
STORED = Path(__file__).with_name("built_in")
"""Holds what `foreplan design --task NAME --blocks 144 -o NAME.csv` writes, for tasks that come with the package."""


def built_in_design(task: str | Task) -> pd.DataFrame:
    """144 blocks, balanced over the task's condition: a stored design, or else the result of a brief search."""
    return _design(find_task(task)).copy()


@cache
def _design(task: Task) -> pd.DataFrame:
    stored = STORED / f"{task.name}.csv"
    if TASKS.get(task.name) is task and stored.is_file():
        return read_design(stored, task)[1]
    return search(task, BLOCKS, budget=BUDGET / 80)
