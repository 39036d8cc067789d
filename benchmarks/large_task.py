"""A task with 200 states, 4 actions and horizon 6, as a Markdown table: python benchmarks/large_task.py

Each row is a fresh process with an empty compilation cache. Version 0.1 is too slow to wait for, so both
versions are timed on one gradient of the same posterior, through the estimate that each gives of its time.
"""

import tempfile
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from processes import COLUMNS, Processes, head, released_source, show

from foreplan import Block, Column, Outcome, Task, Transition

WIDTH, HEIGHT, STEPS, PARTICIPANTS, BLOCKS = 20, 10, 6, 100, 100
MOVES = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}
UNTIL_ESTIMATE = """
import logging, os, sys
import foreplan, foreplan.inference.duration
foreplan.inference.duration.LONG = 0
logging.getLogger("foreplan").addFilter(lambda record: print(record.getMessage(), flush=True) or os._exit(0))
foreplan.fit(foreplan.read("sim", task=sys.argv[1]), "discounted-pruning")
"""


@cache
def rewards(number: int) -> list[list[int]]:
    return np.random.default_rng(number).integers(-9, 10, (WIDTH, HEIGHT)).tolist()


def rule(block: Block, step: int, cell: tuple[int, int], action: str) -> Transition:
    """A grid without edges. In every third column, a move slips to either side one time in ten."""
    (x, y), (dx, dy) = cell, MOVES[action]
    moves = [(dx, dy, 1.0)] if x % 3 else [(dx, dy, 0.8), (dy, dx, 0.1), (-dy, -dx, 0.1)]
    ends = [((x + right) % WIDTH, (y + up) % HEIGHT, chance) for right, up, chance in moves]
    return Transition([Outcome((i, j), chance, rewards(block["map"])[i][j]) for i, j, chance in ends])


grid = Task("grid", tuple(product(range(WIDTH), range(HEIGHT))), tuple(MOVES), (Column("map"),), rule, reward_unit=5)


def main(processes: Processes) -> None:
    starts, folder = np.random.default_rng(0).choice(np.array(grid.states), BLOCKS), processes.scratch
    pd.DataFrame({"steps": STEPS, "map": range(BLOCKS), "start": starts}).to_csv(folder / "design.csv", index=False)
    task, plays = ("--task", f"{Path(__file__).resolve()}:grid"), ("--strategy", "discounted-pruning")
    people = "--participants", PARTICIPANTS, "--design", "design.csv"
    head(f"{PARTICIPANTS} participants × {BLOCKS} blocks", *COLUMNS)
    show("simulate", [processes.command("simulate", *task, *plays, *people, "-o", "sim")])
    show("fit `full`, with report", [processes.command("fit", "sim", *task, "--strategy", "full", "-o", "full")])
    show("fit `discounted-pruning`, with report", [processes.command("fit", "sim", *task, *plays, "-o", "kappa")])
    sources = {"version 0.1": released_source(folder), "this version": None}
    for name, source in [*sources.items()] * 2:
        said = processes.measure(["-c", UNTIL_ESTIMATE, task[1]], source=source).output
        print(f"\n{name}: {said.split(': ')[1].split(',')[0]}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Processes(Path(scratch)))
