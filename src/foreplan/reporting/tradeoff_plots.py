"""Plots of what strategies gain and cost."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from foreplan.reporting.style import GREY, canvas, look, styled

MEASURES = {"relative_performance": "relative performance (%)", "efficiency": "efficiency"}


def _key(**line: Any) -> Line2D:
    return Line2D([], [], **line)


@styled
def performance_plot(table: pd.DataFrame) -> Figure:
    """Relative performance and efficiency for each type of block, after Figure S2 of Sass and colleagues (2025)."""
    planners = table[table["nodes"] > 0]
    types, depths = planners.groupby("type", sort=False), pd.Index(planners["depth"].unique())
    figure, _ = canvas(5.4)
    figure.clear()
    figure.set_figwidth(max(figure.get_figwidth(), 1.3 * len(types)))
    panels = figure.subplots(2, len(types), sharex=True, sharey="row", squeeze=False)
    for column, (label, of_type) in zip(panels.T, types, strict=True):
        count = of_type["blocks"].iloc[0]
        name = f"{of_type['by'].iloc[0]} {label}\n" if len(types) > 1 else ""
        column[0].set_title(f"{name}{count} block{'s' * int(count != 1)}", fontsize="medium")
        column[0].axhline(100, color=GREY, linewidth=0.8, linestyle=":")
        column[1].set(xticks=range(len(depths)), xticklabels=depths, xlim=(-0.4, len(depths) - 0.6), xlabel="depth")
        strategies = of_type.groupby("strategy", sort=False)
        for index, (_, rows) in enumerate(strategies):
            x = depths.get_indexer(rows["depth"]) + 0.4 * (index + 0.5) / len(strategies) - 0.2
            for axes, measure in zip(column, MEASURES, strict=True):
                axes.plot(x, rows[measure], markersize=4, linewidth=1.2, **look(index))
    for axes, label in zip(panels[:, 0], MEASURES.values(), strict=True):
        axes.set(ylabel=label, ylim=(min(axes.get_ylim()[0], 0), None))
    lowest, highest = planners["efficiency"].agg(["min", "max"])
    if 0 < 1000 * lowest < highest:
        panels[1, 0].set(ylim=(lowest / 2, highest * 2), yscale="log")
        panels[1, 0].yaxis.set_major_formatter("{x:g}")
    names = planners["strategy"].unique()
    handles = [_key(**look(index)) for index in range(len(names))]
    figure.legend(handles, [f" {name}" for name in names], loc="outside lower center", ncols=4)
    return figure


@styled
def rational_depth_plot(table: pd.DataFrame, node_cost: float | None) -> Figure:
    """The depth that is worth its cost, in a panel for each strategy. A vertical line marks `node_cost`."""
    levels = [level for level in table["condition"].unique() if level != "all"] or ["all"]
    strategies = table[table["node_cost"] > 0].groupby("strategy", sort=False)
    figure, panels = canvas(3.6, len(strategies), sharey=True)
    for axes, (strategy, of_strategy) in zip(panels, strategies, strict=True):
        for (level, replanning), rows in of_strategy.groupby(["condition", "replanning_costs"]):
            if level in levels:
                line = {"markevery": 10, "markersize": 4} if replanning else {"linestyle": "--", "markersize": 0}
                axes.plot(rows["node_cost"], rows["depth"], linewidth=1.2, **look(levels.index(level)), **line)
        if node_cost:
            axes.axvline(node_cost, color=GREY, linewidth=0.8, linestyle=":")
        axes.set(xscale="log", xlabel="cost of a node (points)")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        axes.set_title(str(strategy), fontsize="medium")
    panels[0].set(ylabel="resource-rational depth (steps)")
    handles = [_key(**look(index)) for index in range(len(levels))]
    handles += [_key(color=GREY, linestyle=style) for style in ("-", "--")]
    labels = [*(f" {level}" for level in levels), "with replanning costs", "without"]
    figure.legend(handles, labels, loc="outside lower center", ncols=min(len(labels), 6))
    return figure
