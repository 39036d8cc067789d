"""The time and peak memory of fresh Python processes."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

RELEASED = "f54581d"
COLUMNS = "seconds", "processor seconds", "MB"


class Measure(NamedTuple):
    seconds: float
    megabytes: float
    output: str
    cpu_seconds: float


@dataclass
class Processes:
    scratch: Path

    def measure(self, arguments: Iterable[object], cache: str | None = None, source: Path | None = None) -> Measure:
        """Run Python in a fresh process, with the named compilation cache or an empty one, and perhaps other code."""
        folder = self.scratch / cache if cache else tempfile.mkdtemp(dir=self.scratch)
        environment = os.environ | {"XDG_CACHE_HOME": str(folder)} | ({"PYTHONPATH": str(source)} if source else {})
        environment.pop("JAX_COMPILATION_CACHE_DIR", None)
        with tempfile.TemporaryFile("w+") as output:
            began = time.perf_counter()
            process = subprocess.Popen(
                [sys.executable, *map(str, arguments)], env=environment, stdout=output, cwd=self.scratch
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            if status:
                sys.exit(f"Failed: {process.args}")
            output.seek(0)
            return Measure(seconds, usage.ru_maxrss / 1024, output.read(), usage.ru_utime + usage.ru_stime)

    def command(self, *arguments: object, cache: str | None = None, source: Path | None = None) -> Measure:
        return self.measure(["-c", "from foreplan.cli import main; main()", *arguments], cache, source)


def released_source(scratch: Path) -> Path:
    """Version 0.1, from the repository's history. It runs on the same libraries."""
    archive = subprocess.run(
        ["git", "archive", RELEASED, "src"], cwd=Path(__file__).parents[1], capture_output=True, check=True
    )
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=scratch, check=True)
    compileall.compile_dir(scratch / "src", quiet=1)
    return scratch / "src"


def show(name: str, measures: list[Measure]) -> float:
    """A row under `COLUMNS`. Returns the median seconds."""
    seconds, cpu_seconds = [run.seconds for run in measures], median(run.cpu_seconds for run in measures)
    span = f" ({min(seconds):.1f} to {max(seconds):.1f})" * (len(seconds) > 1)
    cells = name, f"{median(seconds):.1f}{span}", f"{cpu_seconds:.1f}", f"{max(run.megabytes for run in measures):.0f}"
    print(f"| {' | '.join(cells)} |", flush=True)
    return median(seconds)


def head(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n" + "|---" * len(columns) + "|")
