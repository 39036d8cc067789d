"""The numbers behind each panel of Kuperwajs and Ma's Figures 1C to 5, and behind best-first's.

The paper does not state its parameter values. These are unit parameters and a cost of 0.001, except where a column or
the paper's caption says otherwise.
"""

from collections.abc import Callable
from functools import partial
from itertools import chain, product

import numpy as np

from foreplan.meta.arguments import whole
from foreplan.meta.maximum import expected_max
from foreplan.meta.offline import optimal_samples, utility_curve
from foreplan.meta.simulation import PLANNERS, Simulation, best_fixed, simulate
from foreplan.parallel import side_by_side

Table = list[dict[str, float | str]]
"""Rows, each from column name to value."""

Run = Callable[..., Simulation]

COST = 0.001
ONLINE_COST = 0.01
COSTS = (0.0001, 0.001, 0.01, 0.1)
ACTIONS = (2, 3, 5, 10, 20)
PAST_RATES = (0, 1, 2, 5, 10, 20)
PAST_SDS = (0.5, 1, 2, 4)
NOISE_SDS = (0.5, 1, 1.5, 2, 3, 4)
GAP_EDGES = np.array([*np.arange(0, 4, 0.25), np.inf])
COST_RULES = {"layer": "online", "printed": "online-printed"}
STATES = 4000


def figure_tables(*, states: int = STATES, seed: int = 0) -> dict[str, Table]:
    """Every panel's numbers, by the panel's name. `se` is the standard error of the column before it.

    Each mean is over `states` simulated states. The noisiest get more: five times as many for net utilities, and ten
    times for the two-action panels of Figures 3 and 4.
    """
    states = whole("states", states, 100, 100_000)
    run = partial(simulate, states=states, seed=seed)
    myopic = [run("offline", actions, COST) for actions in ACTIONS]

    def experienced(actions: int, setting: dict[str, float]) -> dict[str, float | str]:
        result = simulate("offline", actions, COST, states=states * 20 // actions, seed=seed, **setting)
        return {"actions": actions, **setting, **_mean_samples(result)}

    return {
        "figure-1c": _one_state(),
        "figure-2a": [
            {"actions": actions, "cost": cost, **_mean_samples(run("offline", actions, cost))}
            for actions, cost in product(ACTIONS, COSTS)
        ],
        "figure-2b": [_gap_quartiles(result) for result in myopic],
        "figure-2c": [row for result in myopic for row in _by_gap(result)],
        "figure-3": list(side_by_side(experienced, product((2, 20), ({"past_rate": rate} for rate in PAST_RATES)))),
        "figure-4": list(
            side_by_side(experienced, product((2, 20), ({"past_rate": 5} | sds for sds in _uncertainties())))
        ),
        "figure-5a": [row for cost in COSTS for row in _expansions(run, 12, cost=cost)],
        "figure-5b": [row for rate in PAST_RATES for row in _expansions(run, 4, cost=ONLINE_COST, past_rate=rate)],
        "figure-5c": [
            row for sds in _uncertainties() for row in _expansions(run, 2, cost=ONLINE_COST, past_rate=5, **sds)
        ],
        "best-first-utility": list(chain(*side_by_side(planner_table, ((cost, 5 * states, seed) for cost in COSTS)))),
        "best-first-allocation": [row for planner in PLANNERS for row in _by_rank(planner, run(planner, 10, COST))],
    }


def planner_table(cost: float, states: int, seed: int, actions: int = 10) -> Table:
    """Each planner's net utility and total samples at unit parameters, beside those of the best fixed budget.

    The best true value has a known mean, so only the regret against it is averaged: that has much less noise.
    """
    fixed_samples, fixed = best_fixed(actions, cost)
    top = float(expected_max(np.zeros(actions), 1))
    results = {"fixed": (fixed, 0.0, float(actions * fixed_samples))}
    for planner in PLANNERS:
        result = simulate(planner, actions, cost, states=states, seed=seed)
        spent = result.samples.sum(1)
        results[planner] = (*_mean_and_se(top - result.regret - cost * spent), float(spent.mean()))
    return [
        {"cost": cost, "planner": planner, "net_utility": net, "over_fixed": net - fixed, "se": se, "samples": samples}
        for planner, (net, se, samples) in results.items()
    ]


def _mean_and_se(values: np.ndarray) -> tuple[float, float]:
    se = values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan
    return float(values.mean()), float(se)


def _mean_samples(result: Simulation, rows: np.ndarray | slice = slice(None), column: int = 0) -> dict[str, float]:
    return dict(zip(("samples", "se"), _mean_and_se(result.samples[rows, column]), strict=True))


def _uncertainties() -> list[dict[str, float]]:
    return [{"past_sd": past_sd, "noise_sd": noise_sd} for past_sd, noise_sd in product(PAST_SDS, NOISE_SDS)]


def _one_state() -> Table:
    myopic = np.linspace(-2, 2, 10)
    best = optimal_samples(myopic, COST)
    rows: Table = []
    for samples, utility in enumerate(utility_curve(myopic, COST, 25).tolist(), 1):
        spent = COST * len(myopic) * samples
        rows.append(
            {"T": samples, "gain": utility + spent, "cost": spent, "utility": utility, "optimal": int(samples == best)}
        )
    return rows


def _top_gap(result: Simulation) -> np.ndarray:
    return np.diff(np.sort(result.myopic, axis=1)[:, -2:])[:, 0]


def _gap_quartiles(result: Simulation) -> dict[str, float | str]:
    quartiles = np.quantile(_top_gap(result), (0.25, 0.5, 0.75)).tolist()
    return {"actions": result.myopic.shape[1], **dict(zip(("q25", "q50", "q75"), quartiles, strict=True))}


def _by_gap(result: Simulation) -> Table:
    bins = np.digitize(_top_gap(result), GAP_EDGES) - 1
    return [
        {
            "actions": result.myopic.shape[1],
            "gap_from": float(GAP_EDGES[index]),
            "gap_to": float(GAP_EDGES[index + 1]),
            "share": float((bins == index).mean()),
            **_mean_samples(result, bins == index),
        }
        for index in np.unique(bins)
    ]


def _expansions(run: Run, layers: int, **setting: float) -> Table:
    """Under both cost rules, the share of all ten-action states in which the online planner goes on past each T."""
    rows: Table = []
    for cost_rule, planner in COST_RULES.items():
        reached = run(planner, 10, **setting).samples[:, 0]
        for layer in range(1, layers + 1):
            share, se = _mean_and_se(reached > layer)
            rows.append({"cost_rule": cost_rule, **setting, "T": layer, "share": share, "se": se})
    return rows


def _by_rank(planner: str, result: Simulation) -> Table:
    ranked = result._replace(samples=np.take_along_axis(result.samples, np.argsort(-result.values, axis=1), axis=1))
    return [
        {"planner": planner, "true_rank": rank + 1, **_mean_samples(ranked, column=rank)}
        for rank in range(result.values.shape[1])
    ]
