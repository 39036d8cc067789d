"""Times of whole processes, as Markdown tables: python benchmarks/fit.py [--shared DIR] [--runs N] [PART ...]

A cold run has an empty compilation cache. The part `peer` needs the dependency group `benchmarks`, and ten minutes.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from processes import COLUMNS, Measure, Processes, head, released_source, show

import foreplan

PLAIN, HEADLINE = "depth ~ 1", "discounted-pruning"
EXAMPLES = {
    "trees": ["trees/trials.csv"],
    "foraging": ["foraging/trials.csv"],
    "three_stage": ["three-stage/trials.csv", "--formula", "depth ~ group"],
    "tower_of_london": ["tower-of-london/moves.csv"],
}
FIT = "import foreplan; assert foreplan.fit(foreplan.read({!r}), {!r}, {!r}, seed={}).converged"


@dataclass
class Bench(Processes):
    shared: Path
    runs: int
    participants: int

    def fits(self, data: Path, strategy: str, formula: str | None, cache: str | None = None) -> list[Measure]:
        """`read` and `fit` until the default stopping rule is met, with a new seed each time."""
        return [
            self.measure(["-c", FIT.format(str(data), strategy, formula, seed)], cache) for seed in range(self.runs)
        ]

    def whole(self, data: Path, *options: object) -> list[Measure]:
        return [
            self.command("fit", data, *options, "--seed", seed, "-o", "out", "--overwrite") for seed in range(self.runs)
        ]


def peer(bench: Bench) -> None:
    """foreplan runs before and after the peer, so that a change in the machine's load shows."""
    controls = bench.shared / "data/browser/HC"
    bench.command("check", controls, "-o", "checked", "--overwrite")
    ours = bench.fits(controls, HEADLINE, PLAIN)
    theirs = bench.measure([bench.shared / "peer/nuts.py", "checked/trials.csv"])
    ess = json.loads(theirs.output.splitlines()[-1])["min_ess"]
    ours += bench.fits(controls, HEADLINE, PLAIN)
    head("time to a trustworthy fit", *COLUMNS)
    slow = show(
        f"the peer: {theirs.seconds:.0f} s for an ESS of {ess:.0f}, scaled to 400",
        [theirs._replace(seconds=theirs.seconds * 400 / ess, cpu_seconds=theirs.cpu_seconds * 400 / ess)],
    )
    quick = show("foreplan, cold", ours)
    print(f"\nforeplan is {slow / quick:.0f} times sooner.")


def models(bench: Bench) -> None:
    data = bench.shared / "data"
    head("read and fit, cold", *COLUMNS)
    for strategy in (HEADLINE, "full", "pruning", "discounted-full", f"{HEADLINE}+lapse"):
        show(f"healthy controls, `{strategy}`", bench.fits(data / "browser/HC", strategy, PLAIN))
    show("MATLAB study", bench.fits(data / "matlab", HEADLINE, PLAIN))
    for name, folder in (
        ("healthy controls", "browser/HC"),
        ("all browser logs", "browser"),
        ("MATLAB study", "matlab"),
    ):
        show(f"{name}, default formula", bench.fits(data / folder, HEADLINE, None))


def learning(bench: Bench) -> None:
    head("`learning` for the healthy controls, read and fit", *COLUMNS)
    runs = [("-c", FIT.format(str(bench.shared / "data/browser/HC"), "learning", PLAIN, n)) for n in range(bench.runs)]
    source = released_source(bench.scratch)
    show("version 0.1, cold", [bench.measure(run, source=source) for run in runs])
    show("this version, cold", [bench.measure(run, f"learning-{seed}") for seed, run in enumerate(runs)])
    show("this version, warm", [bench.measure(run, f"learning-{seed}") for seed, run in enumerate(runs)])


def examples(bench: Bench) -> None:
    """The command on each page, on its real data."""
    data, folder = bench.shared / "data", Path(__file__).resolve().parents[1] / "examples"
    head("the whole command, cold", *COLUMNS)
    for name, (table, *options) in EXAMPLES.items():
        bench.measure([folder / f"{name}.py", data / table, name])
        show(name, bench.whole(bench.scratch / name, "--task", folder / f"{name}.py", *options))
    show("energy", bench.whole(data / "energy"))


def released(bench: Bench) -> None:
    logs = bench.shared / "data/browser"
    head("the default run on all browser logs, cold", *COLUMNS)
    before = show("version 0.1", [bench.command("fit", logs, "-o", "before", source=released_source(bench.scratch))])
    now = show("this version", bench.whole(logs))
    print(f"\nThis version takes {now / before:.2f} times as long.")


def default_scale(bench: Bench) -> None:
    head("simulated participants, the default run, cold", *COLUMNS)
    for count in (bench.participants, 10 * bench.participants):
        data = bench.scratch / f"flexible-{count}"
        played = "--task", "noisy-jump", "--strategy", "flexible", "--effect", "group=0.2"
        bench.command("simulate", *played, "--participants", count, "--seed", count, "-o", data)
        show(f"{count:,}", [bench.command("fit", data, "-o", f"default-{count}")])


def cliffs(bench: Bench) -> None:
    """Costs that must grow no faster than the job."""
    head("`pruning`, read and fit, cold", *COLUMNS)
    for count in (100, 200, 400):
        data = bench.scratch / f"own-{count}"
        bench.command("simulate", "--task", "noisy-jump", "--participants", count, "--random-blocks", 144, "-o", data)
        show(f"{count} participants with their own random blocks", bench.fits(data, "pruning", None))
    trials = foreplan.simulate("noisy-jump", "pruning", 200).study.trials
    for count in (2, 8, 24):
        names, person = [f"x{index}" for index in range(count)], pd.factorize(trials["participant"])[0]
        columns = dict(zip(names, np.random.default_rng(0).normal(size=(count, 200))[:, person], strict=True))
        trials.assign(**columns).to_csv(data := bench.scratch / f"covariates-{count}.csv", index=False)
        show(f"200 participants, {count} covariates", bench.fits(data, "pruning", f"depth ~ {' + '.join(names)}"))


def scale(bench: Bench) -> None:
    head("simulated participants, `depth ~ 1`, cold", *COLUMNS)
    for count in (14, 140, 1400):
        data = bench.scratch / f"simulated-{count}"
        bench.command("simulate", "--task", "noisy-jump", "--participants", count, "--seed", count, "-o", data)
        show(f"{count:,}: `read` and `fit`", bench.fits(data, HEADLINE, PLAIN))
        show(
            f"{count:,}: the whole command",
            [bench.command("fit", data, "--strategy", HEADLINE, "--formula", PLAIN, "-o", f"fit-{count}")],
        )


def main() -> None:
    parts = {part.__name__: part for part in (peer, models, learning, examples, released, scale, default_scale, cliffs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--participants", type=int, default=140, help="the smaller study of default_scale")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts:
            parts[name](Bench(Path(scratch), options.shared.resolve(), options.runs, options.participants))


if __name__ == "__main__":
    main()
