"""Parameter recovery: do the fits give back what was simulated?"""

from statistics import NormalDist

import numpy as np
import pandas as pd

from foreplan.analysis.fitted import Fitted
from foreplan.analysis.rehearsal import Rehearsal, Tables, diagnostics
from foreplan.simulation import Simulation

ENDS = (0.025, 0.975)
ROUNDING = 1e-9


def recover_study(rehearsal: Rehearsal, participants: int, run: int) -> Tables:
    """Simulate one study and fit it with the strategy that played it."""
    for_playing, for_fitting = rehearsal.seeds(run)
    simulation = rehearsal.play(0, participants, for_playing)
    (fitted,) = rehearsal.fit(simulation.study, for_fitting)
    return {
        "fits": diagnostics([fitted]),
        "participants": _participants(simulation, fitted).assign(covered=_covered),
        "blocks": _blocks(simulation, fitted).assign(covered=_covered),
    }


def _covered(values: pd.DataFrame) -> pd.Series:
    return values["true"].between(values["low"] - ROUNDING, values["high"] + ROUNDING)


def _participants(simulation: Simulation, fitted: Fitted) -> pd.DataFrame:
    """A mean depth has no draws of its own, so its interval is a normal one from the posterior mean and sd."""
    found, depths = fitted.participants, fitted.agent.depths
    truth = simulation.participants.set_index("participant").loc[found["participant"]]
    intervals = {name: np.quantile(draws.astype(float), ENDS, (0, 1)) for name, draws in fitted.own_values.items()}
    reach = np.multiply.outer([NormalDist().inv_cdf(end) for end in ENDS], found["depth_sd"].to_numpy())
    limits = [np.minimum(depth, simulation.design["steps"]).mean() for depth in (depths[0], depths[-1])]
    intervals["depth"] = (found["depth"].to_numpy() + reach).clip(*limits)
    return pd.concat(
        found[["participant"]].assign(
            parameter=name, true=truth[name].to_numpy(), estimate=found[name], low=low, high=high
        )
        for name, (low, high) in intervals.items()
    )


def _blocks(simulation: Simulation, fitted: Fitted) -> pd.DataFrame:
    found, shares = fitted.blocks, fitted.blocks.filter(regex=r"^p_depth\d+$")
    depths = np.array([int(name.removeprefix("p_depth")) for name in shares])
    low, high = (depths[(shares.to_numpy().cumsum(1) >= end).argmax(1)] for end in ENDS)
    true = simulation.blocks["depth"].to_numpy(int)
    return found[["participant", "block"]].assign(true=true, estimate=found["depth"], low=low, high=high).join(shares)


def summarise_recovery(participants: pd.DataFrame, blocks: pd.DataFrame) -> pd.DataFrame:
    """A row for each parameter, pooled over runs. Standard errors treat the run as the unit."""
    cases = [("participant", name, own) for name, own in participants.groupby("parameter", sort=False)]
    rows = []
    for level, name, own in [*cases, ("block", "depth", blocks)]:
        by_run = pd.DataFrame([_agreement(one) for _, one in own.groupby("run")])
        errors = by_run[["correlation", "bias", "coverage"]].sem().add_suffix("_se")
        rows.append({"parameter": name, "level": level, "n": len(own), **_agreement(own), **errors})
    return pd.DataFrame(rows)


def _agreement(values: pd.DataFrame) -> dict[str, float]:
    true, estimate = values["true"], values["estimate"]
    varies = min(np.ptp(true), np.ptp(estimate)) > ROUNDING
    return {
        "correlation": true.corr(estimate) if varies else np.nan,
        "bias": (estimate - true).mean(),
        "rmse": np.sqrt(np.square(estimate - true).mean()),
        "coverage": values["covered"].mean(),
    }
