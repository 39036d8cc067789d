"""Power: how often a planted difference in depth is detected, with its predictor inside the model."""

from math import isclose

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from foreplan.analysis.rehearsal import Rehearsal, Tables, diagnostics
from foreplan.errors import InputError
from foreplan.simulation import Simulation

LABELS = ["outcome", "term", "level", "reference"]


def detect_in_study(rehearsal: Rehearsal, between: str, participants: int, effect: float, run: int) -> Tables:
    """Simulate one study with this effect, and estimate the same contrast."""
    for_playing, for_fitting = rehearsal.seeds(participants, int(np.float64(effect).view(np.uint64)), run)
    simulation = rehearsal.play(0, participants, for_playing, {between: effect})
    (fitted,) = rehearsal.fit(simulation.study, for_fitting)
    row, sign = find_contrast(fitted.effects, simulation)
    estimate, *ends = sign * fitted.effects.loc[row, ["estimate", "low", "high"]].to_numpy(float)
    return {"fits": diagnostics([fitted]).assign(estimate=estimate, low=min(ends), high=max(ends))}


def find_contrast(contrasts: pd.DataFrame, simulation: Simulation) -> tuple[int, int]:
    """The row that estimates the planted effect, and -1 if it has the two levels the other way round."""
    term, level, reference = simulation.effects.loc[0, LABELS[1:]]
    for row, (outcome, name, *levels) in enumerate(contrasts[LABELS].to_numpy()):
        for sign in (1, -1):
            if (outcome, name) == ("depth", term) and all(map(_same, levels[::sign], (level, reference))):
                return row, sign
    raise InputError(f"The formula does not compare depth between the levels of {term}. Add C({term}) to it.")


def _same(first: str, second: str) -> bool:
    """Whether two labels name one level, as 2 and 2.0 do."""
    return first == second or isclose(*pd.to_numeric([first, second], errors="coerce"), rel_tol=1e-5)


def summarise_power(fits: pd.DataFrame) -> pd.DataFrame:
    """A row for each sample size and effect, with an exact (Clopper–Pearson) 95% interval for the rate.

    An effect is detected if its 95% interval lies wholly on its own side of zero. At zero, either side counts.
    """
    rows = []
    for (participants, effect), own in fits.groupby(["participants", "effect"]):
        side = (own["low"] > 0).astype(int) - (own["high"] < 0)
        detected = int((side * effect > 0 if effect else side != 0).sum())
        low, high = binomtest(detected, len(own)).proportion_ci()
        rows.append(
            {
                "participants": participants,
                "effect": effect,
                "runs": len(own),
                "detected": detected,
                "power": detected / len(own),
                "low": low,
                "high": high,
                "wrong_sign": int((side * effect < 0).sum()),
                "mean_estimate": own["estimate"].mean(),
                "mean_width": (own["high"] - own["low"]).mean(),
                "coverage": ((own["low"] <= effect) & (effect <= own["high"])).mean(),
                "not_converged": int((~own["converged"]).sum()),
            }
        )
    return pd.DataFrame(rows)
