"""Cross-fitting: when agents play one strategy and all are fitted, which is picked?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foreplan.analysis.comparison import compare
from foreplan.analysis.fitted import Fitted
from foreplan.analysis.rehearsal import Rehearsal, Tables, diagnostics


def cross_fit_study(rehearsal: Rehearsal, participants: int, elpd: bool, true: str, run: int) -> Tables:
    """Simulate one study by the strategy `true`, fit every strategy, and pick for the study and for each agent."""
    names = [agent.name for agent in rehearsal.agents]
    for_playing, for_fitting = rehearsal.seeds(names.index(true), run)
    fits = rehearsal.fit(rehearsal.play(names.index(true), participants, for_playing).study, for_fitting)
    bic = np.array([fitted.information["bic"] for fitted in fits])
    table = diagnostics(fits).assign(bic=bic.mean(1), delta_bic=bic.mean(1) - bic.mean(1).min())
    table["picked_by_bic"] = table.index == bic.mean(1).argmin()
    table["participants_by_bic"] = np.bincount(bic.argmin(0), minlength=len(fits))
    if elpd:
        comparison = compare(fits)
        table["elpd"] = comparison.set_index("strategy")["elpd"][names].to_numpy()
        table["picked_by_elpd"] = table["strategy"] == comparison["strategy"][0]
        people = zip(*(_each_participant(fitted) for fitted in fits), strict=True)
        winners = [compare(models)["strategy"][0] for models in people]
        table["participants_by_elpd"] = [winners.count(name) for name in names]
    return {"fits": table}


class _Part:
    """One participant's rows of a fitted model, which `compare` takes for a study of one."""

    def __init__(self, fitted: Fitted, tables: Tables) -> None:
        self.name, self.record, self.tree, self.table = fitted.name, fitted.record, fitted.tree, tables.__getitem__


def _each_participant(fitted: Fitted) -> list[Any]:
    people, blocks = (table.groupby("participant", sort=False) for table in (fitted.participants, fitted.blocks))
    return [_Part(fitted, {"participants": own, "blocks": blocks.get_group(name)}) for name, own in people]


def pick_rates(fits: pd.DataFrame) -> pd.DataFrame:
    """For each criterion and unit: how often each strategy was picked, P(picked | true), and P(true | picked)."""
    parts = []
    for criterion in (name for name in ("bic", "elpd") if name in fits):
        for unit, column in {"study": "picked", "participant": "participants"}.items():
            count = fits.groupby(["true", "strategy"], sort=False)[f"{column}_by_{criterion}"].sum()
            own = count.rename_axis(["true", "picked"]).reset_index(name="count")
            for name, given in {"confusion": "true", "inversion": "picked"}.items():
                own[name] = own["count"] / own.groupby(given)["count"].transform("sum")
            parts.append(own.assign(criterion=criterion, unit=unit)[["criterion", "unit", *own]])
    return pd.concat(parts, ignore_index=True)


def matrices(rates: pd.DataFrame, criterion: str = "bic", unit: str = "study") -> Tables:
    """Confusion and inversion. The first column labels what is given, and each row sums to 1 or is empty."""
    own = rates[(rates["criterion"] == criterion) & (rates["unit"] == unit)]
    names: Sequence[str] = list(own["true"].unique())
    return {
        name: own.pivot(index=given, columns=other, values=name)
        .loc[names, names]
        .rename_axis(columns=None)
        .reset_index()
        for name, given, other in (("confusion", "true", "picked"), ("inversion", "picked", "true"))
    }
