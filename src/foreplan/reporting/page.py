"""The report: one self-contained page, made from a fit's record and tables."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from foreplan.reporting import fit_plots
from foreplan.reporting.sentences import depth_sentence, effect_sentence
from foreplan.reporting.style import as_svg


def _source(figure: Figure) -> str:
    """An image cannot run scripts or reach the page around it, whatever its labels say."""
    return "data:image/svg+xml;base64," + b64encode(as_svg(figure).encode()).decode()


def _cell(value: Any, column: str) -> str:
    if pd.isna(value):
        return ""
    return (
        f"{value:.{0 if column == 'ess' else 3 if column == 'r_hat' else 2}f}"
        if isinstance(value, float)
        else str(value)
    )


def render(run: Mapping[str, Any], table: Callable[[str], pd.DataFrame]) -> str:
    model = run["models"][0]

    def own(name: str) -> pd.DataFrame:
        whole = table(name)
        return whole[whole["strategy"] == model["strategy"]].drop(columns="strategy").reset_index(drop=True)

    participants, effects, conditions = own("participants"), own("effects"), own("conditions")
    parameters = [name for name in participants.dropna(axis=1) if f"{name}_sd" in participants and name != "depth"]
    figures = {
        "participants": fit_plots.participant_plot(participants),
        "blocks": fit_plots.block_plot(own("blocks")),
        "parameters": fit_plots.parameter_plot(participants, parameters),
        "predictions": fit_plots.prediction_plot(own("calibration"), own("first-choices")),
    }
    on_depth, controls = effects[effects["outcome"] == "depth"], effects[effects["outcome"] != "depth"]
    figures |= {
        name: fit_plots.effect_plot(rows) for name, rows in (("effects", on_depth), ("controls", controls)) if len(rows)
    }
    if len(conditions):
        figures["conditions"] = fit_plots.condition_plot(conditions.dropna(axis=1, how="all"))

    environment = Environment(loader=PackageLoader("foreplan.reporting"), autoescape=True, undefined=StrictUndefined)
    environment.filters["cell"] = _cell
    return environment.get_template("report.html").render(
        run=run,
        model=model,
        depth=depth_sentence(participants),
        effects=[effect_sentence(row) for row in on_depth.itertuples()],
        controls=[effect_sentence(row) for row in controls.itertuples()],
        images={name: _source(figure) for name, figure in figures.items()},
        population=own("population"),
        participants=participants.dropna(axis=1, how="all"),
    )
