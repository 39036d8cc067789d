"""Tasks: rules, and the successor lists that they compile to."""

from foreplan.errors import unknown
from foreplan.tasks.noisy_jump import NOISY_JUMP
from foreplan.tasks.rules import Block, Column, Condition, Outcome, Task, Transition
from foreplan.tasks.successors import Successors, compile_blocks
from foreplan.tasks.uncertain_planet import UNCERTAIN_PLANET

TASKS = {task.name: task for task in (UNCERTAIN_PLANET, NOISY_JUMP)}


def find_task(task: str | Task) -> Task:
    """The built-in task of that name, or the task itself."""
    if isinstance(task, Task):
        return task
    if task not in TASKS:
        raise unknown("task", str(task), TASKS)
    return TASKS[task]


__all__ = [
    "NOISY_JUMP",
    "TASKS",
    "UNCERTAIN_PLANET",
    "Block",
    "Column",
    "Condition",
    "Outcome",
    "Successors",
    "Task",
    "Transition",
    "compile_blocks",
    "find_task",
]
