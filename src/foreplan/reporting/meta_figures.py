"""The meta-planner's figures, each panel with its numbers as CSV."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from foreplan.folders import as_path, require_free, staged
from foreplan.meta.tables import ACTIONS, COST, GAP_EDGES, ONLINE_COST, STATES, Table, figure_tables
from foreplan.reporting.style import styling

PATTERNS = (
    *(f"figure-{panel}.{kind}" for panel in ("[1-5]", "[1-5][a-d]") for kind in ("png", "csv")),
    *("best-first.png", "best-first*.csv"),
)
# Okabe and Ito's colours, with a marker each so that colour is never the only cue.
STYLES = {
    "fixed": ("#555555", "x"),
    "offline": ("#0072B2", "o"),
    "online": ("#009E73", "s"),
    "online-printed": ("#CC79A7", "v"),
    "best-first": ("#D55E00", "D"),
}
MARKERS = "osD^vP"
MEAN_T = "mean optimal samples T*"
N_LABEL = "actions N"
RULE_TITLES = {"layer": "a layer costs c·N", "printed": "a layer costs c·N·T, as printed"}

Tables = Mapping[str, Table]


def figures(out: str | Path, *, states: int = STATES, seed: int = 0, overwrite: bool = False) -> list[Path]:
    """Draw Figures 1C to 5 of Kuperwajs and Ma (2021), and best-first, into the folder `out`. Returns the files."""
    folder = as_path(out)
    require_free(folder, PATTERNS, overwrite)
    tables = figure_tables(states=states, seed=seed)
    drawings = {
        "figure-1c": _one_state,
        "figure-2": _myopic,
        "figure-3": _experience,
        "figure-4": _uncertainty,
        "figure-5": _online,
        "best-first": _best_first,
    }
    with staged(folder, PATTERNS, overwrite) as scratch:
        for name, table in tables.items():
            with (scratch / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
                writer = csv.DictWriter(file, list(table[0]), lineterminator="\n")
                writer.writeheader()
                writer.writerows(table)
        for name, draw in drawings.items():
            with styling({}):  # so that no other thread's style shows
                draw(tables).savefig(scratch / f"{name}.png", dpi=150)
        return sorted(folder / path.name for path in scratch.iterdir())


def _canvas(title: str, columns: int, rows: int = 1) -> tuple[Figure, Any]:
    figure = Figure(figsize=(max(4.4 * columns, 6), 3.6 * rows + 0.3), layout="constrained")
    figure.suptitle(title)
    axes = figure.subplots(rows, columns)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _where(table: Table, **wanted: float | str) -> Table:
    return [row for row in table if all(row[name] == value for name, value in wanted.items())]


def _column(table: Table, name: str) -> np.ndarray:
    return np.array([row[name] for row in table])


def _lines(axes: Axes, table: Table, x: str, y: str, by: str, legend: str | None, errors: bool = True) -> None:
    """One line for each value of `by`, with bars of two standard errors."""
    levels = list(dict.fromkeys(row[by] for row in table))
    for index, level in enumerate(levels):
        rows = _where(table, **{by: level})
        shade = colormaps["viridis"](0.85 * index / max(len(levels) - 1, 1))
        colour, marker = STYLES.get(str(level), (shade, MARKERS[index]))
        bars = 2 * _column(rows, "se") if errors else None
        axes.errorbar(_column(rows, x), _column(rows, y), bars, color=colour, marker=marker, markersize=4, label=level)
    if _column(table, x).dtype.kind == "i":
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    if legend is not None:
        axes.legend(title=legend, frameon=False, fontsize="small", title_fontsize="small")


def _grid(axes: Axes, table: Table, value: str, label: str, top: float, digits: int) -> None:
    """A labelled heat map over past_sd and noise_sd."""
    past_sds, noise_sds = np.unique(_column(table, "past_sd")), np.unique(_column(table, "noise_sd"))
    values = _column(table, value).reshape(len(past_sds), len(noise_sds))
    image = axes.imshow(values, origin="lower", cmap="viridis", aspect="auto", vmin=0, vmax=top)
    for (row, column), number in np.ndenumerate(values):
        ink = "white" if number < 0.55 * top else "black"
        axes.text(column, row, f"{number:.{digits}f}", ha="center", va="center", color=ink, fontsize="small")
    axes.set_xticks(range(len(noise_sds)), [f"{sd:g}" for sd in noise_sds])
    axes.set_yticks(range(len(past_sds)), [f"{sd:g}" for sd in past_sds])
    axes.set(xlabel="noise of a sample (noise_sd)", ylabel="noise of an experience (past_sd)")
    axes.figure.colorbar(image, ax=axes, label=label)


def _one_state(tables: Tables) -> Figure:
    figure, axes = _canvas(f"Figure 1C. Ten actions, myopic values from −2 to 2, cost {COST}", 1)
    table = tables["figure-1c"]
    for name, colour, dashes in (("gain", "#0072B2", "--"), ("cost", "#D55E00", ":"), ("utility", "black", "-")):
        axes.plot(_column(table, "T"), _column(table, name), dashes, color=colour, label=name)
    (best,) = _where(table, optimal=1)
    axes.plot(best["T"], best["utility"], "o", color="black", label=f"T* = {best['T']}")
    axes.set(xlabel="samples per action T", ylabel="value")
    axes.legend(frameon=False)
    return figure


def _myopic(tables: Tables) -> Figure:
    figure, (by_cost, gaps, by_gap) = _canvas("Figure 2. Planning from myopic values alone", 3)
    _lines(by_cost, tables["figure-2a"], "actions", "samples", "cost", "cost")
    by_cost.set(title="A", xlabel=N_LABEL, ylabel=MEAN_T, ylim=(0, None), xticks=ACTIONS)

    quartiles = tables["figure-2b"]
    for name, dashes in (("q75", "^--"), ("q50", "o-"), ("q25", "v:")):
        gaps.plot(
            _column(quartiles, "actions"), _column(quartiles, name), dashes, color="#0072B2", label=f"{name[1:]}th"
        )
    gaps.legend(title="percentile", frameon=False)
    gaps.set(title="B", xlabel=N_LABEL, ylabel="gap between the top two myopic samples", ylim=(0, None), xticks=ACTIONS)

    cells = tables["figure-2c"]
    samples, share = _column(cells, "samples"), _column(cells, "share")
    scale = ScalarMappable(Normalize(1, samples.max()), "viridis")
    image = np.zeros((len(GAP_EDGES) - 1, len(ACTIONS), 4))
    place = np.searchsorted(GAP_EDGES, _column(cells, "gap_from")), np.searchsorted(ACTIONS, _column(cells, "actions"))
    image[place] = scale.to_rgba(samples)
    image[(*place, 3)] = np.sqrt(share / share.max())
    by_gap.imshow(image, origin="lower", aspect="auto", extent=(-0.5, len(ACTIONS) - 0.5, 0, GAP_EDGES[1] * len(image)))
    by_gap.set_xticks(range(len(ACTIONS)), map(str, ACTIONS))
    by_gap.set(title=f"C: cost {COST}; paler is rarer", xlabel=N_LABEL, ylabel="top gap (last row: all larger ones)")
    figure.colorbar(scale, ax=by_gap, label=MEAN_T)
    return figure


def _experience(tables: Tables) -> Figure:
    figure, panels = _canvas(f"Figure 3. Experience replaces planning (cost {COST})", 2)
    for axes, actions in zip(panels, (2, 20), strict=True):
        rows = _where(tables["figure-3"], actions=actions)
        _lines(axes, rows, "past_rate", "samples", "actions", None)
        without = axes.axhline(_where(rows, past_rate=0)[0]["samples"], color="grey", linestyle="--")
        axes.legend([without], ["no experience"], frameon=False, loc="center right")
        axes.set(title=f"N = {actions}", xlabel="mean past experiences per action", ylabel=MEAN_T, ylim=(0, None))
    return figure


def _uncertainty(tables: Tables) -> Figure:
    figure, panels = _canvas(f"Figure 4. Uncertainty (cost {COST}, 5 past experiences on average)", 2)
    for axes, actions in zip(panels, (2, 20), strict=True):
        rows = _where(tables["figure-4"], actions=actions)
        _grid(axes, rows, "samples", MEAN_T, _column(rows, "samples").max(), 1)
        axes.set_title(f"N = {actions}")
    return figure


def _online(tables: Tables) -> Figure:
    figure, panels = _canvas(f"Figure 5. Online planning, N = 10 (B and C: cost {ONLINE_COST})", 3, 2)
    going_on = "share of states that go on past T"
    for (by_cost, by_past), (rule, title) in zip(panels[:, :2], RULE_TITLES.items(), strict=True):
        _lines(by_cost, _where(tables["figure-5a"], cost_rule=rule), "T", "share", "cost", "cost")
        by_cost.set(title=f"A: {title}", xlabel="samples per action T", ylabel=going_on, ylim=(-0.03, 1.03))

        rows = _where(tables["figure-5b"], cost_rule=rule)
        _lines(by_past, rows, "past_rate", "share", "T", "T (dashed: T = 1, no experience)")
        by_past.axhline(_where(rows, past_rate=0, T=1)[0]["share"], color="grey", linestyle="--")
        by_past.set(title=f"B: {title}", xlabel="mean past experiences per action", ylabel=going_on, ylim=(-0.03, 1.03))
        by_past.get_legend().set_loc("center right")

    # Both rules charge the same for the first layer, so panel C is drawn once for T = 1 and once for T = 2.
    for axes, layer in zip(panels[:, 2], (1, 2), strict=True):
        rows = _where(tables["figure-5c"], cost_rule="layer", T=layer)
        _grid(axes, rows, "share", f"{going_on} = {layer}", _column(tables["figure-5c"], "share").max(), 2)
        axes.set_title(f"C: T = {layer}, {RULE_TITLES['layer']}")
    return figure


def _best_first(tables: Tables) -> Figure:
    figure, (utility, spent, ranks) = _canvas("Best-first beside the paper's planners, N = 10", 3)
    _lines(utility, tables["best-first-utility"], "cost", "over_fixed", "planner", "")
    utility.set(title="A", xscale="log", xlabel="cost", ylabel="net utility over the best fixed budget")
    _lines(spent, tables["best-first-utility"], "cost", "samples", "planner", None, errors=False)
    spent.set(title="B", xscale="log", yscale="log", xlabel="cost", ylabel="mean samples, all actions together")
    _lines(ranks, tables["best-first-allocation"], "true_rank", "samples", "planner", None)
    ranks.set(title=f"C: cost {COST}", xlabel="true rank of the action", ylabel="mean samples", ylim=(0, None))
    return figure
