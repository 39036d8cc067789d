"""The two-step task beside Stan, and by the number of participants, as Markdown tables.

python benchmarks/two_step.py [--shared DIR] [--runs N] [--stan DIR] [PART ...]

Every foreplan run is a fresh process with an empty compilation cache; Stan's compiling is not timed. The part `peer`
needs an environment with Stan: micromamba create -y -p DIR -c conda-forge cmdstan cmdstanpy
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from fit import Bench
from processes import COLUMNS, Measure, head, show

from foreplan.inference.diagnostics import StoppingRule

ONLINE, PLAIN = "data/two-step/online.tsv", "plan ~ 1"
SIZES, TRIALS = (150, 1500), 200
WITH_CHAINS = """
import runpy, sys
del sys.argv[0]
peer = runpy.run_path(sys.argv[0])
fit, people = peer["fit"], peer["table"]["subjID"].unique()
mean, spread, raw = (fit.stan_variable(name)[:, 4] for name in ("mu", "sigma", "raw"))
rates = (mean[:, None] + spread[:, None] * raw).reshape(fit.chains, -1, len(people)).mean(1)
for person in rates.std(0).argsort()[::-1][:3]:
    print(f"Stan's chains put logit_rate of {people[person]} at {rates[:, person].round(1).tolist()}.")
"""
"""Runs the peer, and shows whom its chains disagree about most: they may stay in different modes."""


def peer(bench: Bench, stan: Path) -> None:
    """foreplan runs before and after Stan, so that a change in the machine's load shows."""
    data = bench.shared / ONLINE
    ours = bench.fits(data, "hybrid", PLAIN)
    command = ["micromamba", "run", "-p", stan, "python", "-c", WITH_CHAINS, bench.shared / "peer/two_step.py", data]
    printed = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout
    theirs = json.loads(next(line for line in printed.splitlines() if line.startswith("{")))
    ours += bench.fits(data, "hybrid", PLAIN)
    head("time to a trustworthy fit of `hybrid`", *COLUMNS)
    name = "Stan: {seconds:.0f} s for an ESS of {min_ess:.0f} and R-hat {max_r_hat:.2f}, scaled to 400".format(**theirs)
    slow = show(
        name, [Measure(theirs["seconds"] * StoppingRule.min_ess / theirs["min_ess"], float("nan"), "", float("nan"))]
    )
    print(f"\nforeplan is {slow / show('foreplan, cold', ours):.0f} times sooner.")
    print(*(line for line in printed.splitlines() if line.startswith("Stan's")), sep="\n")


def whole(bench: Bench, _: Path) -> None:
    head("the default command, cold", *COLUMNS)
    show("three models, tables and report", bench.whole(bench.shared / ONLINE))


def scale(bench: Bench, _: Path) -> None:
    head(f"simulated participants, {TRIALS} trials each", *COLUMNS)
    times = []
    for size in SIZES:
        options = "--task", "two-step", "--participants", size, "--random-blocks", TRIALS
        bench.command("simulate", *options, "-o", f"simulated-{size}")
        times.append(show(f"{size:,}", bench.fits(bench.scratch / f"simulated-{size}", "hybrid", PLAIN)))
    print(f"\n{SIZES[1]:,} participants cost {times[1] / times[0]:.1f} times {SIZES[0]}.")


PARTS = {part.__name__: part for part in (peer, whole, scale)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--stan", type=Path)
    options = parser.parse_args()
    if "peer" in options.parts and not options.stan:
        parser.error("the part peer needs --stan")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts:
            PARTS[name](Bench(Path(scratch), options.shared.resolve(), options.runs, SIZES[1]), options.stan)


if __name__ == "__main__":
    main()
