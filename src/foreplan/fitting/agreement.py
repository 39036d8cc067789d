"""Whether the files of a fit belong together, for fits that version 0.1 stored without digests.

Many numbers stand in two files. A table that was cut short, or that comes from another run, breaks one of those ties.
"""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    import xarray as xr

_BY_MODEL = ("participants", "blocks", "population", "effects", "calibration", "first-choices")


def disagreements(
    run: Mapping[str, Any], tables: Mapping[str, pd.DataFrame], posteriors: "Mapping[str, xr.DataTree]"
) -> Iterator[str]:
    """The files of each tie that is broken."""
    return (files for files, holds in _ties(run, tables, posteriors) if not holds)


def _ties(
    run: Mapping[str, Any], tables: Mapping[str, pd.DataFrame], posteriors: "Mapping[str, xr.DataTree]"
) -> Iterator[tuple[str, bool]]:
    trials, summary = tables["trials"], tables["behaviour-summary"]
    choices, first = trials.groupby("participant", sort=False)["action"].count(), trials[trials["step"] == 1]
    yield "trials.csv and run.json", len(choices) == run["participants"]
    yield "comparison.csv and run.json", list(tables["comparison"]["strategy"]) == list(posteriors)
    for model, elpd in zip(run["models"], tables["comparison"]["elpd"], strict=True):
        name, draws = model["strategy"], posteriors[model["strategy"]]["posterior"]
        rows = {title: table[table["strategy"] == name] for title, table in tables.items() if title in _BY_MODEL}
        people, blocks = rows["participants"], rows["blocks"]
        yield "participants.csv and trials.csv", list(people["participant"]) == list(choices.index)
        yield "participants.csv and trials.csv", _close(people["choices"], choices)
        yield "blocks.csv and trials.csv", len(blocks) == len(first)
        depths = blocks.groupby("participant", sort=False)["depth"].mean()
        yield "blocks.csv and participants.csv", _close(depths, people["depth"])
        yield "comparison.csv and participants.csv", _close(elpd, people["elpd"].sum())
        for title, steps in {"calibration": trials, "first-choices": first}.items():
            counts = rows[title].groupby("action")["choices"].sum()
            yield f"{title}.csv and trials.csv", counts.sum() == max(len(counts), 1) * steps["action"].count()
        yield f"{name}.nc and run.json", draws.sizes["draw"] == model["draws"]
        yield f"{name}.nc and participants.csv", "beta" not in draws or _close(_means(draws, "beta"), people["beta"])
        yield f"{name}.nc and effects.csv", _close(_means(draws, "effect"), rows["effects"]["estimate"])
        population = np.sort(_means(draws, "population_mean", "population_sd"))
        yield f"{name}.nc and population.csv", _close(population, np.sort(rows["population"]["estimate"]))
    everyone, values = summary[summary["group"].isna()], tables["behaviour"]["value"]
    totals = everyone["n"].sum(), (everyone["n"] * everyone["estimate"]).sum()
    yield "behaviour.csv and behaviour-summary.csv", _close(totals, (len(values), values.sum()))
    pairs = len(tables["reliability-pairs"])
    yield "reliability.csv and reliability-pairs.csv", tables["reliability"]["n"].sum() <= pairs


def _means(draws: Any, *variables: str) -> np.ndarray:
    present = (draws[variable].to_numpy() for variable in variables if variable in draws)
    return np.concatenate([[], *(values.mean((0, 1), dtype=float) for values in present)])


def _close(first: Any, second: Any) -> bool:
    first, second = np.asarray(first, float), np.asarray(second, float)
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-6, atol=1e-6, equal_nan=True)
