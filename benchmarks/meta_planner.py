"""The meta-planner's speed and its planners' net utility, as Markdown tables. Under two minutes on one core.

python benchmarks/meta_planner.py
"""

import math
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.integrate import quad
from scipy.special import ndtr

from foreplan.meta import optimum, plan_best_first
from foreplan.meta.tables import planner_table

CASES = (  # states, actions, cost, and how many of the states the slow scan gets
    (10_000, 10, 1e-3, 300),
    (1, 10, 1e-3, 1),
    (10_000, 2, 1e-3, 200),
    (200, 1000, 1e-3, 40),
    (200, 1000, 1e-5, 20),
    (10_000, 10, 1e-6, 5),
)


def scan(myopic: np.ndarray, cost: float) -> tuple[int, float]:
    """The baseline, at unit parameters: try T = 1, 2, ... with `quad`, until not even T = ∞'s gain could do better."""
    means = (myopic - myopic.max()) / 2

    def gain(sd: float) -> float:
        scaled = means / sd
        return sd * (quad(lambda z: 1 - ndtr(z - scaled).prod(), -8, 9, epsabs=1e-9, epsrel=1e-9)[0] - 8)

    ceiling, layer = gain(math.sqrt(0.5)), cost * len(myopic)
    best, samples = (1, -layer), 2
    while ceiling - layer * samples > best[1]:
        utility = gain(math.sqrt((samples - 1) / (2 * samples + 2))) - layer * samples
        if utility > best[1]:
            best = samples, utility
        samples += 1
    return best


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median wall-clock time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def duration(value: float) -> str:
    scale, unit = next(
        (scale, unit) for scale, unit in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")) if value >= scale
    )
    return f"{value / scale:.3g} {unit}"


def speed_row(states: int, actions: int, cost: float, scanned: int) -> str:
    myopic = np.random.default_rng(0).normal(0, math.sqrt(2), (states, actions))
    repeats = 51 if states == 1 else 3
    ours = seconds(partial(optimum, myopic, cost), repeats) / states
    theirs = seconds(lambda: [scan(row, cost) for row in myopic[:scanned]], repeats) / scanned
    samples, utility = np.transpose([scan(row, cost) for row in myopic[:scanned]])
    found = optimum(myopic[:scanned], cost)
    agreement = f"{(found.samples == samples).sum()} of {scanned} | {np.abs(found.utility - utility).max():.0e}"
    return (
        f"| {states:,} | {actions:,} | {cost:g} | {duration(ours)} | {duration(theirs)} | {theirs / ours:,.0f}× "
        f"| {agreement} |"
    )


def main() -> None:
    print("| states | N | cost | foreplan, per state | `quad` scan, per state | faster | same T* | largest gap in U |")
    print("|---" * 8 + "|")
    for case in CASES:
        print(speed_row(*case), flush=True)

    print("\n| job | time |\n|---|---|")
    load = partial(subprocess.run, [sys.executable, "-c", "import foreplan.meta"], check=True)
    print(f"| start Python and `import foreplan.meta` | {duration(seconds(load))} |")
    rng = np.random.default_rng(0)
    start = time.perf_counter()
    drawn = sum(plan_best_first(lambda _: rng.normal(), 10, 1e-4).samples.sum() for _ in range(100))
    print(f"| `plan_best_first`'s own work per sample, N = 10 | {duration((time.perf_counter() - start) / drawn)} |")

    print("\n| cost | planner | net utility | over the best fixed budget | samples |\n" + "|---" * 5 + "|")
    for cost in (0.0001, 0.001, 0.01):
        for row in planner_table(cost, 100_000, seed=0):
            over = "" if row["planner"] == "fixed" else f"{row['over_fixed']:+.4f} ± {row['se']:.4f}"
            print(f"| {cost:g} | {row['planner']} | {row['net_utility']:.4f} | {over} | {row['samples']:.1f} |")


if __name__ == "__main__":
    main()
