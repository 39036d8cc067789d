"""Every figure of a fit: its name, its caption and its numbers."""

from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd

from foreplan.reporting import fit_plots
from foreplan.reporting.behaviour_plots import behaviour_figures
from foreplan.reporting.sentences import MEANINGS, SYMBOLS
from foreplan.reporting.style import Plot

Tables = Mapping[str, pd.DataFrame]


def of_winner(tables: Tables, name: str) -> pd.DataFrame:
    table = tables[name]
    rows = table[table["strategy"] == tables["comparison"]["strategy"].iloc[0]]
    return rows.drop(columns="strategy").reset_index(drop=True)


def parameter_names(participants: pd.DataFrame) -> list[str]:
    """The choice parameters that a model has."""
    return [name for name in participants.dropna(axis=1) if f"{name}_sd" in participants and name != "depth"]


def all_figures(tables: Tables) -> list[Plot]:
    return [*model_figures(tables), *behaviour_figures(tables)]


def model_figures(tables: Tables) -> list[Plot]:
    people, effects, blocks = (of_winner(tables, name) for name in ("participants", "effects", "blocks"))
    names, on_depth = parameter_names(people), effects["outcome"] == "depth"
    figures: dict[str, tuple[str, str, pd.DataFrame, Callable]] = {
        "effects": (
            "Effects on depth",
            "With 95% intervals, averaged over new participants and blocks from the fitted population.",
            effects[on_depth],
            fit_plots.effect_plot,
        ),
        "conditions": (
            "Depth by group and condition",
            "Population means with 95% intervals. Those include uncertainty that all points share, so judge "
            "differences by the effects.",
            of_winner(tables, "conditions").dropna(axis=1, how="all"),
            fit_plots.condition_plot,
        ),
        "comparison": (
            "Model comparison",
            "With one standard error over participants. Higher elpd and ρ², and lower BIC, mean a better fit; the "
            "middle panels are those of Figure S3 of Sass et al. (2025).",
            _comparison_numbers(tables),
            fit_plots.comparison_plot,
        ),
        "participants": (
            "Depth by participant",
            "Averaged over each participant's blocks, with one posterior standard deviation to either side.",
            people[["participant", "group", "depth", "depth_sd"]],
            fit_plots.participant_plot,
        ),
        "blocks": (
            "Depth in every block",
            "Posterior means. A few choices say little, so these lean on the participant's other blocks: test "
            "differences with a formula, and not on these values.",
            blocks.filter(["participant", "session", "block", "steps", "depth"]),
            fit_plots.block_plot,
        ),
        "parameters": (
            "Parameters",
            "Participants' posterior means. β is how closely choices follow the action values, θ a bias away from the "
            "first action"
            + "".join(f", {SYMBOLS.get(name, name)} {MEANINGS[name]}" for name in names if name in MEANINGS)
            + ".",
            people[["participant", "group", *names]],
            partial(fit_plots.parameter_plot, names=names),
        ),
        "other-effects": (
            "Effects on the other parameters",
            "With 95% intervals. Those of block-level predictors are controls for depth's effects, and hold for these "
            "blocks only.",
            effects[~on_depth],
            fit_plots.effect_plot,
        ),
        "predictions": (
            "Observed against predicted choices",
            "A prediction uses the participant's parameters and the block's earlier choices. Points on the diagonal "
            "are predicted well.",
            pd.concat([of_winner(tables, name) for name in ("calibration", "first-choices")], ignore_index=True).filter(
                ["action", "step", "distinct_block", "predicted", "observed", "choices"]
            ),
            fit_plots.prediction_plot,
        ),
    }
    return [
        Plot(name, title, caption, numbers, partial(draw, numbers))
        for name, (title, caption, numbers, draw) in figures.items()
        if len(numbers)
    ]


def _comparison_numbers(tables: Tables) -> pd.DataFrame:
    comparison = tables["comparison"][["strategy", "elpd_diff", "elpd_diff_se", "rho2", "bic", "frequency"]]
    errors = tables["participants"].groupby("strategy")[["rho2", "bic"]].sem().add_suffix("_se")
    return comparison.join(errors, on="strategy").head(len(comparison) * (len(comparison) > 1))
