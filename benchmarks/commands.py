"""Each command and its Python twin on small, usual and large inputs: python benchmarks/commands.py [COMMAND ...]

Prints a Markdown table. Each run has an empty compilation cache; at the usual size, a command that compiles is run
again with a warm one.
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import server_load
from processes import Measure, Processes, head


class Job(NamedTuple):
    """`{n}` stands for the size. Later jobs read what the earlier ones wrote."""

    unit: str
    sizes: tuple[int, ...]
    options: str
    python: str
    compiles: bool = False


PEOPLE, REHEARSED, BLOCKS, SERVED = (14, 140, 1400), (10, 50, 500), (12, 72, 720), (3, 30, 300)
JOBS = {
    "simulate": Job(
        "participants",
        PEOPLE,
        "--task uncertain-planet --strategy pruning --participants {n} --effect group=0.2 -o study-{n} --overwrite",
        "simulate('uncertain-planet', 'pruning', {n}, effect=dict(group=0.2)).save('twin')",
    ),
    "check": Job("participants", PEOPLE, "study-{n}", "read('study-{n}')"),
    "fit": Job(
        "participants",
        PEOPLE,
        "study-{n} --strategy pruning -o fit-{n} --overwrite",
        "fit(foreplan.read('study-{n}'), 'pruning', out='twin')",
        compiles=True,
    ),
    "report": Job("participants", PEOPLE, "fit-{n}", "report('fit-{n}')"),
    "predict": Job(
        "participants",
        PEOPLE,
        "fit-140 study-{n} -o predicted-{n}",
        "predict('fit-140', foreplan.read('study-{n}')).save('twin')",
        compiles=True,
    ),
    "regressors": Job("participants", PEOPLE, "fit-{n} -o regressors-{n}", "regressors('fit-{n}', out='twin')"),
    "assess": Job("participants", PEOPLE, "fit-{n} -o assessed-{n}", "assess('fit-{n}').save('twin')"),
    "to-arviz": Job(
        "participants", PEOPLE, "fit-{n} -o arviz-{n} --overwrite", "to_arviz('fit-{n}', out='twin')", compiles=True
    ),
    "simulate --from": Job(
        "participants",
        PEOPLE,
        "fit-140 --participants {n} -o next-{n}",
        "simulate(from_fit='fit-140', participants={n}).save('twin')",
    ),
    "score": Job(
        "participants",
        PEOPLE,
        "holt-laury answers-{n}.csv -o scores-{n}.csv",
        "score('holt-laury', 'answers-{n}.csv')",
    ),
    "design": Job("blocks", BLOCKS, "--task noisy-jump --blocks {n} -o design-{n}.csv", "design('noisy-jump', {n})"),
    "strategies": Job(
        "blocks",
        BLOCKS,
        "--design design-{n}.csv -o tradeoffs-{n}",
        "strategies(design='design-{n}.csv').save('twin')",
    ),
    "recover": Job(
        "participants, 2 runs",
        REHEARSED,
        "--participants {n} --runs 2 -o recovery --overwrite",
        "recover(participants={n}, runs=2, out='twin')",
        compiles=True,
    ),
    "crossfit": Job(
        "participants, 1 run",
        REHEARSED,
        "--participants {n} --runs 1 -o crossfit --overwrite",
        "crossfit(participants={n}, runs=1, out='twin')",
        compiles=True,
    ),
    "power": Job(
        "participants, 2 runs",
        REHEARSED,
        "--participants {n} --runs 2 -o power --overwrite",
        "power(participants={n}, runs=2, out='twin')",
        compiles=True,
    ),
    "power --from": Job(
        "participants, 2 runs",
        REHEARSED,
        "fit-140 --participants {n} --runs 2 -o next-power --overwrite",
        "power(from_fit='fit-140', participants={n}, runs=2, out='twin')",
        compiles=True,
    ),
    "records": Job("players", SERVED, "{n}/study.db -o records-{n}", "records('{n}/study.db').save('twin')"),
    "backup": Job("players", SERVED, "{n}/study.db copy-{n}.db", "backup('{n}/study.db', 'twin')"),
    "resume-link": Job("players", SERVED, "{n}/study.db p0000", "resume_link('{n}/study.db', 'p0000')"),
    "withdraw": Job("players", SERVED, "{n}/study.db p0001", "withdraw('{n}/study.db', 'p0002')"),
    "wording": Job("", (1,), "", "wording()"),
    "jspsych-plugin": Job("", (1,), "-o plugin", "jspsych_plugin('twin')"),
    "meta plan": Job("", (1,), "--myopic 0,3 --cost 0.001", "meta.optimum([0, 3], 0.001)"),
    "meta figures": Job("", (1,), "-o meta", "reporting.meta_figures.figures('twin')"),
    "demo": Job("", (1,), "", "demo('twin')", compiles=True),
}


def write_answers(folder: Path) -> None:
    for count in PEOPLE:
        safe = np.arange(10) < np.random.default_rng(count).integers(0, 10, (count, 1))
        table = pd.DataFrame(np.where(safe, "A", "B"), columns=[f"row{number}" for number in range(1, 11)])
        table.to_csv(folder / f"answers-{count}.csv", index_label="participant")


def row(processes: Processes, name: str, size: int) -> list[Measure]:
    """The command cold, Python cold, and perhaps the command warm."""
    job, cache = JOBS[name], f"cache-{name.replace(' ', '')}-{size}"
    command = *name.split(), *job.options.format(n=size).split()
    module = ".reporting.meta_figures" * (name == "meta figures")
    twin = f"import foreplan{module}; foreplan.{job.python.format(n=size)}".replace("'twin'", f"'twin-{name}-{size}'")
    measures = [processes.command(*command, cache=cache), processes.measure(["-c", twin])]
    again = job.compiles and size == job.sizes[len(job.sizes) // 2]
    return measures + [processes.command(*command, "--overwrite", cache=cache) for _ in range(again)]


def main(scratch: Path, names: list[str]) -> None:
    write_answers(scratch)
    for count in SERVED if any(JOBS[name].sizes == SERVED for name in names) else ():
        (scratch / str(count)).mkdir()
        server_load.run(scratch / str(count), count, blocks=24, pause=count / 1500)
    head("command", "sizes", "command, cold", "Python, cold", "command, warm", "MB at the largest")
    for name in names:
        job = JOBS[name]
        rows = [row(Processes(scratch), name, size) for size in job.sizes]
        times = [", ".join(f"{run.seconds:.1f}" for run in column) for column in zip(*rows, strict=False)]
        warm = "".join(f"{run.seconds:.1f}" for runs in rows for run in runs[2:])
        sizes = f"{', '.join(map(str, job.sizes))} {job.unit}" * bool(job.unit)
        peak = max(run.megabytes for run in rows[-1])
        print(f"| `{name}` | {sizes} | {times[0]} | {times[1]} | {warm} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1:] or list(JOBS))
