"""Do effects come back, and only real ones? python validation/effects.py [--shared DIR] [CHECK ...]

Simulated studies have 74 participants who play the paper's design by `pruning`. Their depths do not come from the
fitted model's own formula: a planted effect moves a fixed share of blocks from one depth to another.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

import foreplan
from foreplan.agents import make_agent
from foreplan.analysis.effects import SIDES
from foreplan.data import read_design
from foreplan.model.simulation import play
from foreplan.study_design.people import draw_values

PARTICIPANTS = 74
EFFECT = 0.4
DESIGN = "data/uncertain-planet/design.csv"
QUICK: dict[str, Any] = {"chains": 2, "min_ess": 100, "max_r_hat": 1.05, "progress": False}
"""A lower stopping rule than the default, for repeated fits."""
CONTRASTS = {"replanning": ("high", "none"), "group": ("B", "A"), "session": ("2", "1")}


def simulate_study(
    design: pd.DataFrame,
    seed: int,
    term: str,
    shift: tuple[int, int] | None = None,
    slope_sd: float = 0,
    beta_ratio: float = 1,
    participants: int = PARTICIPANTS,
) -> foreplan.Study:
    """A study in which one level of `term` differs from the others: in depth, by chance slopes, or in β."""
    task, design = read_design(design)
    agent, rng = make_agent(task, "pruning", 3), np.random.default_rng(seed)
    values = {name: drawn[:, None] for name, drawn in draw_values(agent.parameters, {}, participants, rng).items()}
    ids, group = [f"p{i:03}" for i in range(participants)], np.array(["A", "B"])[np.arange(participants) % 2]
    levels = pd.get_dummies(design["replanning"]).to_numpy(float)
    slopes = rng.normal(0, slope_sd, (2, participants, levels.shape[1]))
    slopes = (slopes - slopes.mean(-1, keepdims=True)) @ levels.T  # as independent slopes on orthonormal contrasts
    chances = softmax(np.stack([0 * slopes[0], values["depth2"] + slopes[0], values["depth3"] + slopes[1]], -1), -1)
    sessions, blocks = [], pd.DataFrame({"participant": ids}).merge(design, "cross")
    for session in ("1", "2") if term == "session" else ("1",):
        column = {"replanning": design["replanning"].to_numpy(), "group": group[:, None], "session": session}[term]
        marked, shifted = np.asarray(column == CONTRASTS[term][0]), chances
        if shift:
            share = EFFECT / (shift[1] - shift[0])
            shifted = (1 - share) * chances + share * np.eye(3)[np.where(marked, shift[1], shift[0]) - 1]
        now = values | {"beta": values["beta"] * np.where(marked, beta_ratio, 1)}
        now |= {f"depth{depth}": np.log(shifted[..., depth - 1] / shifted[..., 0]) for depth in (2, 3)}
        by_block = {name: np.broadcast_to(value, chances.shape[:2]).ravel() for name, value in now.items()}
        trials = play(agent, blocks, by_block, rng).trials
        sessions.append(
            trials.assign(session=session, group=trials["participant"].map(dict(zip(ids, group, strict=True))))
        )
    return foreplan.read(pd.concat(sessions, ignore_index=True).drop(columns=list({"group", "session"} - {term})))


def depth_effect(fit: foreplan.Fit, term: str, level: str, reference: str) -> dict[str, float]:
    rows = fit.effects.set_index(["outcome", "term", "level", "reference"])
    return rows.loc["depth", term, level, reference][["estimate", "low", "high"]].to_dict() | {
        "converged": fit.converged
    }


def simulated(shared: Path, seed: int, term: str, **truth: Any) -> dict[str, float]:
    """The estimated effect in one study, fitted with the default formula."""
    study = simulate_study(pd.read_csv(shared / DESIGN), seed, term, **truth)
    return depth_effect(foreplan.fit(study, "pruning", seed=seed, **QUICK), term, *CONTRASTS[term])


def random_half(shared: Path, seed: int) -> dict[str, float]:
    """The "effect" of a random half of the blocks, in the real healthy controls."""
    study = foreplan.read(shared / "data/browser/HC")
    half = np.random.default_rng(seed).permutation(study.trials["block"].max()) % 2
    study = replace(study, trials=study.trials.assign(half=np.array(["a", "b"])[half[study.trials["block"] - 1]]))
    return depth_effect(foreplan.fit(study, "discounted-pruning", "depth ~ half", seed=seed, **QUICK), "half", "b", "a")


def myopic_gap(shared: Path, seed: int) -> dict[str, float]:
    """The slope on a predictor that is computed from the task, for agents whose depth does not depend on it."""
    study = foreplan.simulate(None, "pruning", PARTICIPANTS, design=shared / DESIGN, seed=seed).study
    return depth_effect(
        foreplan.fit(study, "pruning", "depth ~ myopic_gap", seed=seed, **QUICK), "myopic_gap", *SIDES[::-1]
    )


CHECKS: dict[str, tuple[Callable[[Path, int], dict[str, float]], float, int]] = {
    "condition-1-2": (partial(simulated, term="replanning", shift=(1, 2)), EFFECT, 10),
    "condition-2-3": (partial(simulated, term="replanning", shift=(2, 3)), EFFECT, 10),
    "condition-1-3": (partial(simulated, term="replanning", shift=(1, 3)), EFFECT, 10),
    "group-2-3": (partial(simulated, term="group", shift=(2, 3)), EFFECT, 10),
    "session-1-2": (partial(simulated, term="session", shift=(1, 2)), EFFECT, 10),
    "zero-group": (partial(simulated, term="group"), 0, 50),
    "zero-slopes": (partial(simulated, term="replanning", slope_sd=0.5), 0, 50),
    "zero-half-beta": (partial(simulated, term="replanning", beta_ratio=0.5), 0, 50),
    "zero-real-halves": (random_half, 0, 40),
    "zero-myopic-gap": (myopic_gap, 0, 30),
}
"""How to get one estimate, the true effect, and the number of studies."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=list(CHECKS))
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    options = parser.parse_args()
    print(
        "| check | truth | mean estimate | its standard error | interval holds the truth | converged |\n"
        + "|---" * 6
        + "|"
    )
    for name in options.checks:
        estimate, truth, studies = CHECKS[name]
        table = pd.DataFrame(
            estimate(options.shared, 1000 * list(CHECKS).index(name) + seed) for seed in range(studies)
        )
        covered = ((table["low"] <= truth) & (truth <= table["high"])).sum()
        figures = f"{table['estimate'].mean():.3f} | {table['estimate'].sem():.3f} | {covered} of {studies}"
        print(f"| {name} | {truth} | {figures} | {table['converged'].sum()} |", flush=True)


if __name__ == "__main__":
    main()
