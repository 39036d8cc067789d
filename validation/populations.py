"""Do awkward populations converge under the default limits? python -m validation.populations [--shared DIR] [NAME ...]

Those whose names end in .csv.gz are the failing inputs beside the checkout. Exits with status 1 if a fit does not.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

import foreplan


def joined(*kinds: tuple[int, str, dict[str, float]], seed: int, blocks: int = 144) -> foreplan.Study:
    """So many people who prune, of each group and with these values."""
    design, tables = foreplan.built_in_design("noisy-jump").head(blocks), []
    for index, (count, group, values) in enumerate(kinds):
        trials = foreplan.simulate(
            None, "pruning", count, design=design, set=values, seed=10 * seed + index
        ).study.trials
        tables.append(trials.assign(participant=f"k{index}" + trials["participant"], group=group))
    return foreplan.read(pd.concat(tables, ignore_index=True))


def half_and_half(seed: int, each: int = 10, blocks: int = 144) -> foreplan.Study:
    kinds = (each, "A", {"depth": 1.0}), (each, "A", {"depth": 3.0}), (2 * each, "B", {"depth": 2.0})
    return joined(*kinds, seed=seed, blocks=blocks)


def with_clickers(seed: int, others: int = 37, blocks: int = 144) -> foreplan.Study:
    """Two who choose at random, and one who always presses the same key."""
    kinds = (others, "A", {}), (2, "A", {"beta": 0.0, "theta": 0.0}), (1, "A", {"beta": 0.0, "theta": -100.0})
    return joined(*kinds, seed=seed, blocks=blocks)


def cases(shared: Path) -> dict[str, tuple[Callable[[], foreplan.Study], str | None, str | None]]:
    """How to get each study, and its strategy and formula."""

    def stored(name: str) -> Callable[[], foreplan.Study]:
        return lambda: foreplan.read(pd.read_csv(shared / "faults/populations" / name))

    by_default = ("groups-differ-in-strategy", "one-group-stops-early", "half-shallow-half-deep", "fixed-depths")
    return {
        **{f"{name}.csv.gz": (stored(f"{name}.csv.gz"), None, None) for name in by_default},
        "pruning-fixed-depths.csv.gz": (stored("fixed-depths.csv.gz"), "pruning", "depth ~ group"),
        **{f"half-and-half-{seed}": (partial(half_and_half, seed), "pruning", "depth ~ group") for seed in range(4)},
        "clickers-lapse": (partial(with_clickers, 0), "pruning+lapse", "depth ~ 1"),
        "clickers-default": (partial(with_clickers, 0), None, None),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="how the names of the cases start")
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    options, converged = parser.parse_args(), []
    for name, (study, strategy, formula) in cases(options.shared).items():
        if name.startswith(tuple(options.names)):
            fit = foreplan.fit(study(), strategy, formula, progress=False)
            converged.append(fit.converged)
            print(f"\n{name}", *fit.run["notes"], *fit.findings, fit.verdict, sep="\n  ", flush=True)
    sys.exit(not all(converged))


if __name__ == "__main__":
    main()
