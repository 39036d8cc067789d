"""Ways to group the blocks of a design."""

import numpy as np
import pandas as pd

from foreplan.errors import InputError, unknown
from foreplan.tasks import Task

MOST_TYPES = 24


def by_condition(task: Task, blocks: pd.DataFrame) -> dict[str, np.ndarray]:
    """The rows of each level of the task's condition that occurs, in the task's order."""
    if task.condition is None:
        return {}
    rows = {level: np.flatnonzero(blocks[task.condition.name] == level) for level in task.condition.levels}
    return {level: found for level, found in rows.items() if len(found)}


def block_types(task: Task, blocks: pd.DataFrame, by: str | None) -> tuple[str, dict[str, np.ndarray]]:
    """The name of the grouping, and each type's rows: by a column, or else as the task's authors grouped them."""
    sorter = task.block_type
    if sorter and by in (None, sorter.name) and sorter.name not in blocks:
        by, blocks = (
            sorter.name,
            blocks.assign(**{sorter.name: [sorter.of(task.as_block(row)) for row in blocks.to_dict("records")]}),
        )
    if task.condition and by in (None, task.condition.name):
        return task.condition.name, by_condition(task, blocks)
    if by is None:
        return "condition", {"all": np.arange(len(blocks))}
    if by not in blocks:
        raise unknown("column", by, map(str, blocks))
    index, levels = pd.factorize(blocks[by], sort=True)
    if not 0 < len(levels) <= MOST_TYPES:
        raise InputError(
            f"The column {by} has {len(levels)} different values. Blocks can have 1 to {MOST_TYPES} types."
        )
    return by, {str(level): np.flatnonzero(index == number) for number, level in enumerate(levels)}
