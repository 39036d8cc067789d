"""Plots of behaviour, drawn from the tables of `foreplan.analysis.behaviour` alone."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from foreplan.reporting.behaviour_sentences import (
    FIFTH,
    MEASURES,
    OVERALL,
    REPORTS,
    TRANSITION,
    Tables,
    is_condition,
    name_of,
    where,
)
from foreplan.reporting.style import GREY, Plot, canvas, look, styled

MOST_DOTS = 600
"""In one panel. More are drawn as an image inside the vector graphic, to keep it small."""
MOST_TERMS = 30
MEANS = "Means over participants with 95% intervals"


def behaviour_figures(tables: Tables) -> list[Plot]:
    """The figures for which the study has data, in the order of the findings."""
    summary, people = tables["behaviour-summary"], tables["behaviour"]
    plots = []

    def means(name: str, title: str, caption: str, rows: pd.DataFrame, dots: bool = True) -> None:
        if len(rows):
            caption = f"{MEANS}{'; dots are participants' * dots}. {caption}".strip()
            plots.append(Plot(name, title, caption, rows, partial(means_plot, rows, people if dots else None)))

    conditions = [by for by in summary["by"].unique() if is_condition(by)] or [OVERALL]
    for by in conditions:
        name = by if by in (OVERALL, "steps", "session") else "condition"
        title = "Behaviour overall" if by == OVERALL else f"Behaviour by {by}"
        means(f"behaviour-{name}", title, "Random play performs at 0%, optimal play at 100%.", where(summary, by=by))
    caption = "A participant needs five responses of a kind. The time is that of the response after the transition."
    means("replanning", "Replanning time", caption, summary[summary["by"].isin([TRANSITION, "first transition"])])
    caption = "The fifths hold different blocks, which may differ in difficulty."
    means("session-course", "Change over the session", caption, where(summary, by=FIFTH), dots=False)
    caption = (
        "Left: each participant's blocks of one condition, in thirds by inferred depth, against their typical time. "
        "Blocks whose choices say little about depth fall in the middle. "
        "Right: the correlation of depth with log time, and the same without each block's mean over participants."
    )
    timing = summary[summary["measure"].isin(["extra_planning_time", "depth_time_correlation"])]
    means("depth-and-time", "Do deeper blocks take longer?", caption, timing, dots=False)
    for index, ((kind, first, second), coefficients) in enumerate(
        tables["reliability"].groupby(["kind", "first", "second"], sort=False)
    ):
        pairs = where(tables["reliability-pairs"], kind=kind, first=first, second=second)
        halves = kind == "split-half"
        number = "the reliability at full length" if halves else "the correlation"
        caption = (
            f"Dots are participants, and the line is equality. Above each panel is {number}, with its 95% interval. "
            "Depth is estimated in each part separately."
        )
        title = "Split-half reliability" if halves else f"Sessions {first} and {second}"
        plots.append(
            Plot(
                kind if halves else f"{kind}-{index}",
                title,
                caption,
                coefficients,
                partial(reliability_plot, coefficients, pairs),
            )
        )
    for by, label in REPORTS.items():
        caption = "Inferred values are drawn towards the population's mean, so real differences are larger."
        means(by.replace("_", "-"), f"Behaviour by {label}", caption, where(summary, by=by))
    if len(correlations := where(tables["statistics"], test="spearman")):
        caption = "Spearman's ρ with 95% intervals, not corrected for their number."
        plots.append(
            Plot("correlations", "Rank correlations", caption, correlations, partial(correlation_plot, correlations))
        )
    return plots


def _label(measure: str) -> str:
    name, unit = MEASURES[measure]
    return f"{name.removeprefix('share of ')} ({unit.strip()})" if unit else name


def _whiskers(rows: pd.DataFrame) -> np.ndarray:
    return np.abs([rows["estimate"] - rows["low"], rows["high"] - rows["estimate"]])


def _dots(axes: Any, x: Any, y: Any, index: int, crowd: int) -> None:
    size, alpha = (2.5, 0.3) if crowd > 60 else (3.5, 0.5)
    axes.plot(
        x, y, linestyle="", markersize=size, markeredgewidth=0, alpha=alpha, rasterized=crowd > MOST_DOTS, **look(index)
    )


def _legend(figure: Figure, handles: dict[str, Any]) -> None:
    if len(handles) > 1:
        labels = [f" {name}" for name in handles]  # matplotlib hides a label that starts with an underscore
        figure.legend(list(handles.values()), labels, loc="outside upper center", ncols=min(len(handles), 6))


@styled
def means_plot(summary: pd.DataFrame, people: pd.DataFrame | None = None) -> Figure:
    """A panel for each measure and factor among some rows of `behaviour-summary`, with dots from `behaviour`."""
    groups = list(summary["group"].dropna().unique()) or [None]
    cases = summary.groupby(["measure", "by"], sort=False)
    figure, panels = canvas(3.2, cases.ngroups)
    handles, width = {}, 0.7 / len(groups)
    for axes, ((measure, by), summary_rows) in zip(panels, cases, strict=True):
        levels = pd.Index(summary_rows["level"].unique())
        crowd = None if people is None else where(people, measure=measure, by=by)
        for index, group in enumerate(groups):
            rows, offset = where(summary_rows, group=group), (index - (len(groups) - 1) / 2) * width
            if crowd is not None:
                dots = crowd if group is None else where(crowd, group=group)
                spread = (np.arange(len(dots)) * 0.618034 % 1 - 0.5) * min(width, 0.4) * 0.7
                _dots(axes, levels.get_indexer(dots["level"]) + offset + spread, dots["value"], index, len(crowd))
            x = levels.get_indexer(rows["level"]) + offset * (1 if crowd is not None else 0.4)
            ink = {"linestyle": "-" * (by == FIFTH), "ecolor": None if crowd is None else "black", "capsize": 3}
            ink |= {"markersize": 4.5, "elinewidth": 1.1}
            handles[str(group)] = axes.errorbar(x, rows["estimate"], _whiskers(rows), **ink, **look(index))
        if measure in ("extra_planning_time", "depth_time_correlation"):
            axes.axhline(0, color=GREY, linewidth=0.8)
        if crowd is not None and measure.endswith("ing_time") and crowd["value"].max() > 8 * crowd["value"].min():
            axes.set_yscale("log")
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_locator(NullLocator())
        labels = [
            str(level).replace(", ", ",\n").replace(" best ", " best\n").replace(" and ", "\nand ") for level in levels
        ]
        axes.set(xticks=range(len(levels)), xticklabels=labels, xlim=(-0.5, len(levels) - 0.5), ylabel=_label(measure))
        axes.set(xlabel="" if by in (OVERALL, "comparison") else REPORTS.get(by, by))
    _legend(figure, handles)
    return figure


@styled
def reliability_plot(reliability: pd.DataFrame, pairs: pd.DataFrame) -> Figure:
    """A panel for each of some rows of `reliability`, with dots from the same comparison's `reliability-pairs`."""
    figure, panels = canvas(2.9, len(reliability))
    groups, handles = pairs["group"].astype("str").fillna("no group"), {}
    for axes, row in zip(panels, reliability.itertuples(), strict=True):
        of_measure = where(pairs, measure=row.measure)
        for index, group in enumerate(sorted(groups.unique())):
            dots = of_measure[groups[of_measure.index] == group]
            _dots(axes, dots["first_value"], dots["second_value"], index, len(of_measure))
            handles[group] = axes.plot([], [], linestyle="", **look(index))[0]
        limits = (*axes.get_xlim(), *axes.get_ylim())
        ends, part = (min(limits), max(limits)), "{} blocks" if row.kind == "split-half" else "session {}"
        axes.plot(ends, ends, color=GREY, linewidth=0.8)
        axes.set(xlim=ends, ylim=ends, xlabel=part.format(row.first), ylabel=part.format(row.second), box_aspect=1)
        axes.set_title(
            f"{_label(row.measure)}\n{row.estimate:.2f} ({row.low:.2f} to {row.high:.2f})", fontsize="medium"
        )
        axes.locator_params(nbins=4)
    _legend(figure, handles)
    return figure


@styled
def correlation_plot(correlations: pd.DataFrame) -> Figure:
    """Spearman rows of `statistics`: a panel for each measure. Of very many covariates, the first are shown."""
    terms = pd.Index(correlations["term"].unique()[:MOST_TERMS])
    cases = correlations[correlations["term"].isin(terms)].groupby("measure", sort=False)
    figure, panels = canvas(1.0 + 0.25 * len(terms), cases.ngroups, sharey=True)
    for axes, (measure, tests) in zip(panels, cases, strict=True):
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.errorbar(
            tests["estimate"], terms.get_indexer(tests["term"]), xerr=_whiskers(tests), linestyle="", **look(0)
        )
        axes.set(xlim=(-1.05, 1.05), xlabel=f"ρ with {name_of(measure).removeprefix('share of ')}")
        axes.xaxis.set_major_locator(MaxNLocator(5))
    labels = [name_of(term).removeprefix("share of ")[:40] for term in terms]
    panels[0].set(yticks=range(len(terms)), yticklabels=labels, ylim=(len(terms) - 0.5, -0.5))
    return figure
