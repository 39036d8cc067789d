"""Which model explains the data, who is at chance, and which effects hold across models, from the models' tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foreplan.analysis.fitted import ModelResult
from foreplan.analysis.loo import RELIABLE_K
from foreplan.data import Study
from foreplan.tasks import compile_blocks

EVIDENCE = {2: "bare mention", 6: "positive", 10: "strong", np.inf: "very strong"}
"""Bands of ΔBIC, by their upper ends (Neath and Cavanaugh, 2012)."""
ABOVE_CHANCE = 4
"""The elpd by which a model must beat a mere key bias."""


def compare(models: Sequence[ModelResult]) -> pd.DataFrame:
    """A row for each model. The winner comes first: the simplest of those within two standard errors of the best."""
    from foreplan.analysis.selection import select_models

    elpd, bic, rho2 = (
        np.array([own.table("participants")[name] for own in models]) for name in ("elpd", "bic", "rho2")
    )
    units = elpd if elpd.shape[1] > 1 else np.array([own.table("blocks")["elpd"] for own in models])

    def against(index: int) -> tuple[np.ndarray, np.ndarray]:
        differences = units - units[index]
        return differences.sum(1), differences.std(1, ddof=units.shape[1] > 1) * np.sqrt(units.shape[1])

    behind, error = against(elpd.sum(1).argmax())
    tied, parameters = -behind <= 2 * error, np.array([own.record["parameters"] for own in models])
    winner = np.lexsort([-behind, parameters, ~tied])[0]
    delta_bic = bic.mean(1) - bic.mean(1).min()
    table = pd.DataFrame({"strategy": [own.name for own in models], "elpd": elpd.sum(1)})
    table["elpd_diff"], table["elpd_diff_se"] = against(winner)
    table["bic"], table["delta_bic"] = bic.mean(1), delta_bic
    table["evidence"] = pd.cut(delta_bic, [0, *EVIDENCE], labels=list(EVIDENCE.values())).astype("str")
    table["frequency"], table["exceedance"] = select_models(-bic.T / 2)
    table = table.assign(
        tied=tied,
        parameters=parameters,
        rho2=np.nanmean(rho2, 1),
        unreliable_blocks=[int((own.table("blocks")["pareto_k"] > RELIABLE_K).sum()) for own in models],
        converged=[own.record["converged"] for own in models],
    )
    return table.iloc[np.lexsort([-behind, table.index != winner])].reset_index(drop=True)


def at_chance(study: Study, models: Sequence[ModelResult], as_published: bool) -> np.ndarray:
    """For each participant: does no model predict clearly better than a key bias? `models` has the winner first."""
    if as_published:
        return (models[0].table("participants")["rho2"] <= 0).to_numpy()
    baseline, above = bias_only_elpd(study), np.zeros(len(study.participants), bool)
    for model in models:
        gain = (model.table("blocks")["elpd"] - baseline).groupby(study.blocks["participant"], sort=False)
        above |= (gain.sum() > np.maximum(ABOVE_CHANCE, 2 * gain.std() * np.sqrt(gain.size()))).to_numpy()
    return ~above


def bias_only_elpd(study: Study) -> np.ndarray:
    """Each block's exact leave-one-out log probability under one set of key probabilities for each participant.

    The prior is uniform. Where the available actions vary, each set of them has its own probabilities.
    """
    trials, (successors, problem) = study.trials, compile_blocks(study.task, study.blocks)
    step = trials["step"].to_numpy(int) - 1
    block, state = np.cumsum(step == 0) - 1, pd.Index(study.task.states).get_indexer(trials["state"])
    available = successors.available[problem[block], step.clip(max=successors.cost.shape[1] - 1), state]
    menu = available @ 2 ** np.arange(available.shape[1])
    choices = trials[["participant", "action"]].assign(block=block, menu=menu, options=available.sum(1)).dropna()

    def seen(keys: list[str]) -> pd.Series:
        """Such choices in the participant's other blocks, and earlier in this one."""
        here = choices.groupby(["block", *keys])["menu"]
        return (
            choices.groupby(["participant", *keys])["menu"].transform("size") - here.transform("size") + here.cumcount()
        )

    chance = (seen(["menu", "action"]) + 1) / (seen(["menu"]) + choices["options"])
    return np.bincount(choices["block"], np.log(chance), len(study.blocks))


def across_models(effects: pd.DataFrame, comparison: pd.DataFrame) -> pd.DataFrame:
    """Add each effect's range over all models, and whether it changes sign or vanishes among those that fit as well."""
    keys = [effects[name] for name in ("outcome", "term", "level", "reference")]
    tied = effects["strategy"].isin(comparison["strategy"][comparison["tied"]])
    direction = ((effects["low"] > 0).astype(int) - (effects["high"] < 0)).where(tied)
    return effects.assign(
        lowest=effects["estimate"].groupby(keys).transform("min"),
        highest=effects["estimate"].groupby(keys).transform("max"),
        model_dependent=direction.groupby(keys).transform("nunique") > 1,
    )
