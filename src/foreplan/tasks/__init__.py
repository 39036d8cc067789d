"""Tasks: rules, and the successor lists that they compile to."""

from foreplan.errors import unknown
from foreplan.tasks.energy import ENERGY
from foreplan.tasks.noisy_jump import NOISY_JUMP
from foreplan.tasks.rules import Block, Column, Condition, Outcome, Task, Transition
from foreplan.tasks.successors import Successors, compile_blocks
from foreplan.tasks.uncertain_planet import UNCERTAIN_PLANET
from foreplan.tasks.user_code import load_definition, names_a_file

TASKS = {task.name: task for task in (UNCERTAIN_PLANET, NOISY_JUMP, ENERGY)}


def built_in_task(name: str) -> Task:
    """The built-in task of that name. Use this for a name that was read from data, since it never runs a file."""
    if not isinstance(name, str) or name not in TASKS:
        raise unknown("task", str(name), TASKS)
    return TASKS[name]


def find_task(task: str | Task) -> Task:
    """The task that the user asked for: a built-in one's name, `FILE.py:NAME`, or the task itself."""
    if isinstance(task, Task):
        return task
    return load_definition(str(task), Task) if names_a_file(str(task)) else built_in_task(task)


__all__ = [
    "ENERGY",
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
    "built_in_task",
    "compile_blocks",
    "find_task",
]
