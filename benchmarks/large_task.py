"""Time and peak memory on a task with 200 states, 4 actions and horizon 6, and on the energy task, as a Markdown table.

python benchmarks/large_task.py [ENERGY_FOLDER]

Each row is a fresh `foreplan` process with an empty compilation cache. The fit with κ is stopped once it has
estimated its time.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from foreplan import Block, Column, Outcome, Task, Transition

WIDTH, HEIGHT, STEPS, PARTICIPANTS, BLOCKS = 20, 10, 6, 100, 100
MOVES = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}
ESTIMATE = "will take"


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


def measure(folder: Path, label: str, *arguments: str | Path, until: str | None = None) -> None:
    command = [sys.executable, "-c", "from foreplan.cli import main; main()", *map(str, arguments)]
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
    began, said = time.perf_counter(), []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment) as run:
        for line in run.stdout or ():
            said.append(line.strip())
            if until and until in line:
                run.kill()
                break
        _, status, usage = os.wait4(run.pid, 0)
    seconds, code = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
    peak = usage.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)
    result = said[-1] if code else "converged" if arguments[0] == "fit" else "done"
    print(
        f"| {label} | {seconds:.0f} s | {usage.ru_utime + usage.ru_stime:.0f} s | {peak:.2f} GB | {result} |",
        flush=True,
    )


def main(folder: Path, energy: str | None) -> None:
    starts = np.random.default_rng(0).choice(np.array(grid.states), BLOCKS)
    pd.DataFrame({"steps": STEPS, "map": range(BLOCKS), "start": starts}).to_csv(folder / "design.csv", index=False)
    many = pd.DataFrame({"steps": STEPS, "map": range(20_000), "start": starts[0]})
    many.to_csv(folder / "many.csv", index=False)
    task = ("--task", f"{__file__}:grid")
    simulate = ("simulate", *task, "--strategy", "full", "--participants", str(PARTICIPANTS), "--design")
    refuse = ("simulate", *task, "--participants", "1", "--design")
    fit = ("fit", folder / "sim", *task, "--strategy")

    print("| command | wall time | CPU time | peak memory | result |\n|---|--:|--:|--:|---|", flush=True)
    measure(
        folder, f"simulate {PARTICIPANTS} × {BLOCKS} blocks", *simulate, folder / "design.csv", "-o", folder / "sim"
    )
    measure(folder, "fit `full`, with report", *fit, "full", "-o", folder / "full")
    measure(folder, "fit `discounted-pruning`", *fit, "discounted-pruning", "-o", folder / "kappa", until=ESTIMATE)
    measure(folder, f"simulate {len(many):,} distinct blocks", *refuse, folder / "many.csv", "-o", folder / "many")
    if energy:
        measure(folder, "fit the energy data, with report", "fit", energy, "-o", folder / "energy")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1] if len(sys.argv) > 1 else None)
