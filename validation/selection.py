"""Is the true strategy found? python validation/selection.py [--shared DIR] [search] [mixture]

Studies have 74 participants from the plausible population who play the paper's design, and are fitted with the plain
model.
"""

import argparse
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import pandas as pd

import foreplan
from foreplan.fitting.scheduling import DEFAULT_STRATEGIES

PARTICIPANTS = 74
STUDIES = 20
QUICK: dict[str, Any] = {"formula": "depth ~ 1", "chains": 2, "min_ess": 100, "max_r_hat": 1.05, "progress": False}
VARIANTS = [name + rule for rule in ("", "+spent", "+independent") for name in DEFAULT_STRATEGIES]


def search(design: Path) -> None:
    print("| true | winner | runner-up | its elpd difference | standard error |\n" + "|---" * 5 + "|")
    found = 0
    for seed, variant in enumerate(islice(cycle(VARIANTS), STUDIES)):
        study = foreplan.simulate(None, variant, PARTICIPANTS, design=design, seed=seed).study
        winner, second = foreplan.fit(study, seed=seed, **QUICK).comparison.head(2).itertuples()
        found += winner.strategy == variant
        behind = f"{second.elpd_diff:.1f} | {second.elpd_diff_se:.1f}"
        print(f"| {variant} | {winner.strategy} | {second.strategy} | {behind} |", flush=True)
    print(f"\nFound in {found} of {STUDIES} studies.\n")


def mixture(design: Path) -> None:
    print("| study | true share of pruning | its frequency | that of discounted-pruning |\n" + "|---" * 4 + "|")
    for seed in range(3):
        plain = foreplan.simulate(None, "pruning", 57, design=design, seed=2 * seed).study.trials
        other = foreplan.simulate(
            None, "discounted-pruning", 19, design=design, set={"kappa": 10}, seed=2 * seed + 1
        ).study.trials
        study = foreplan.read(pd.concat([plain, other.assign(participant="k" + other["participant"])]))
        frequency = foreplan.fit(study, DEFAULT_STRATEGIES, seed=seed, **QUICK).comparison.set_index("strategy")[
            "frequency"
        ]
        print(f"| {seed + 1} | 0.75 | {frequency['pruning']:.2f} | {frequency['discounted-pruning']:.2f} |", flush=True)


def main() -> None:
    checks = {"search": search, "mixture": mixture}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=list(checks))
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    options = parser.parse_args()
    for name in options.checks:
        checks[name](options.shared / "data/uncertain-planet/design.csv")


if __name__ == "__main__":
    main()
