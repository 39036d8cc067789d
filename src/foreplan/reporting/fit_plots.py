"""Plots of one model's fit, drawn from its stored tables alone."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from foreplan.reporting.sentences import SYMBOLS
from foreplan.reporting.style import COLOURS, GREY, canvas, look, styled

NAMED = 45
"""Participants up to whom an axis lists the IDs."""


def _interval(table: pd.DataFrame) -> np.ndarray:
    return np.abs([table["estimate"] - table["low"], table["high"] - table["estimate"]])


def _by_group(participants: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    groups = participants["group"].fillna("no group" if participants["group"].notna().any() else "")
    return [(str(name), members) for name, members in participants.groupby(groups)]


def _legend(axes: Axes, handles: list, labels: list[str], title: str | None = None) -> None:
    if len(labels) > 1:
        axes.legend(handles, [f" {label}" for label in labels], title=title)


@styled
def effect_plot(effects: pd.DataFrame) -> Figure:
    """One panel for each outcome, since their units differ."""
    label = effects["term"] + ": " + effects["level"] + " − " + effects["reference"]
    label = label.mask(effects["level"].str.startswith("half an sd"), effects["term"] + ", per sd")
    rows = pd.Index(label.unique())
    figure, panels = canvas(1.0 + 0.3 * len(rows), effects["outcome"].nunique(), sharey=True)
    for axes, (outcome, of_outcome) in zip(panels, effects.groupby("outcome", sort=False), strict=True):
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.errorbar(
            of_outcome["estimate"],
            rows.get_indexer(label[of_outcome.index]),
            xerr=_interval(of_outcome),
            linestyle="",
            **look(0),
        )
        axes.set(xlabel="difference in depth (steps)" if outcome == "depth" else SYMBOLS.get(outcome, outcome))
        axes.xaxis.set_major_locator(MaxNLocator(3 if len(panels) > 1 else 8))
    wrapped = [text if len(text) < 44 else text.replace(" − ", "\n− ") for text in rows]
    panels[0].set(yticks=range(len(rows)), yticklabels=wrapped, ylim=(len(rows) - 0.5, -0.5))
    return figure


@styled
def condition_plot(conditions: pd.DataFrame) -> Figure:
    """The first factor along the axis, and a line for each combination of the others."""
    first, *others = [name for name in conditions if name.startswith("at_")]
    levels = pd.Index(conditions[first].unique())
    series = conditions[others].agg(", ".join, axis=1) if others else pd.Series("", conditions.index)
    figure, (axes,) = canvas(3.2)
    handles = []
    for index, (_, cells) in enumerate(conditions.groupby(series, sort=False)):
        x = levels.get_indexer(cells[first]) + 0.2 * (index + 0.5) / series.nunique() - 0.1
        handles.append(axes.errorbar(x, cells["estimate"], _interval(cells), **look(index)))
    axes.set(xticks=range(len(levels)), xticklabels=levels, xlim=(-0.5, len(levels) - 0.5))
    axes.set(xlabel=first.removeprefix("at_"), ylabel="mean depth (steps)")
    _legend(axes, handles, list(series.unique()), ", ".join(name.removeprefix("at_") for name in others))
    return figure


@styled
def participant_plot(participants: pd.DataFrame) -> Figure:
    ranked = participants.sort_values("depth", ignore_index=True)
    figure, (axes,) = canvas(3.4)
    size, groups = float(np.clip(300 / len(ranked), 1, 5)), _by_group(ranked)
    handles = []
    for index, (_, members) in enumerate(groups):
        spread = members["depth"] - members["depth_sd"], members["depth"] + members["depth_sd"]
        axes.vlines(members.index + 1, *spread, color=look(index)["color"], linewidth=size / 4, alpha=0.6)
        handles += axes.plot(members.index + 1, members["depth"], linestyle="", markersize=size, **look(index))
    axes.set(xlabel="participants, by rank", ylabel="mean depth (steps)")
    if len(ranked) <= NAMED:
        axes.set_xticks(ranked.index + 1, ranked["participant"].str[:16], rotation=90, fontsize=7.5)
    _legend(axes, handles, [name for name, _ in groups])
    return figure


@styled
def block_plot(blocks: pd.DataFrame) -> Figure:
    """A row for each participant, deepest first, and a panel for each session."""
    order = blocks.groupby("participant")["depth"].mean().sort_values(ascending=False).index
    sessions = list(blocks.groupby("session")) if "session" in blocks else [("", blocks)]
    figure, panels = canvas(float(np.clip(1.2 + 0.12 * len(order), 1.8, 5.5)), len(sessions), sharey=True)
    for axes, (session, of_session) in zip(panels, sessions, strict=True):
        grid = of_session.pivot(index="participant", columns="block", values="depth").reindex(order)
        image = axes.imshow(
            grid, aspect="auto", interpolation="none", cmap="viridis", vmin=1, vmax=max(blocks["steps"].max(), 2)
        )
        ticks = np.unique(np.linspace(0, grid.shape[1] - 1, 8 // len(sessions) + 2).astype(int))
        axes.set(xticks=ticks, xticklabels=grid.columns[ticks], xlabel="block", title=session and f"session {session}")
    panels[0].set(ylabel="participants, deepest first", yticks=[])
    if len(order) <= NAMED:
        panels[0].set_yticks(range(len(order)), order.str[:16], fontsize=7)
    figure.colorbar(image, ax=panels, label="depth (steps)", aspect=30)
    return figure


@styled
def parameter_plot(participants: pd.DataFrame, names: list[str]) -> Figure:
    figure, panels = canvas(2.4, len(names))
    groups = _by_group(participants)
    for axes, name in zip(panels, names, strict=True):
        colours = [COLOURS[index % len(COLOURS)] for index in range(len(groups))]
        axes.hist([members[name] for _, members in groups], bins=20, stacked=True, color=colours)
        axes.set(xlabel=SYMBOLS.get(name, name))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    panels[0].set(ylabel="participants")
    _legend(panels[-1], panels[-1].containers, [name for name, _ in groups])
    return figure


@styled
def comparison_plot(comparison: pd.DataFrame) -> Figure:
    labels = {"elpd_diff": "elpd, less the winner's", "rho2": "ρ²", "bic": "BIC", "frequency": "frequency"}
    figure, panels = canvas(1.0 + 0.3 * len(comparison), len(labels), sharey=True)
    for axes, (name, label) in zip(panels, labels.items(), strict=True):
        axes.errorbar(
            comparison[name], range(len(comparison)), xerr=comparison.get(f"{name}_se"), linestyle="", **look(0)
        )
        axes.set(xlabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(3))
    panels[-1].set(xlim=(-0.05, 1.05), xticks=[0, 0.5, 1])
    panels[0].set(yticks=range(len(comparison)), yticklabels=comparison["strategy"], ylim=(len(comparison) - 0.5, -0.5))
    return figure


@styled
def prediction_plot(predictions: pd.DataFrame) -> Figure:
    """Rows with a `step` are bins of all choices, and the others first choices in a `distinct_block`."""
    calibration = predictions.dropna(subset="step").astype({"step": int})
    first_choices = predictions.dropna(subset="distinct_block")
    figure, (left, right) = canvas(3.9, 2)
    actions = " or ".join(calibration["action"].unique())
    series = list(calibration.groupby(["action", "step"] if calibration["action"].nunique() > 1 else ["step"]))
    handles = [
        left.plot(bins["predicted"], bins["observed"], markersize=4, **look(i))[0] for i, (_, bins) in enumerate(series)
    ]
    _legend(left, handles, [", step ".join(map(str, key)) if len(key) > 1 else f"step {key[0]}" for key, _ in series])
    many = len(first_choices) > 2000
    right.scatter(first_choices["predicted"], first_choices["observed"], s=12, alpha=0.6, rasterized=many, **look(0))
    for axes, title in ((left, "All choices, in bins"), (right, "The first choice in each distinct block")):
        axes.axline((0, 0), (1, 1), color=GREY, linewidth=0.8, zorder=0)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), title=title)
        axes.set(xlabel=f"predicted probability of {actions}", ylabel=f"observed share of {actions}")
    return figure
