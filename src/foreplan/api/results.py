"""A fit: its tables, its posteriors and its record."""

import os
import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from foreplan.api.storage import RECORD, Contents, read_contents, stored_files, write_contents
from foreplan.folders import staged

if TYPE_CHECKING:
    import xarray as xr

    from foreplan.analysis.synthesis import Synthesis

TABLES = (
    *("trials", "comparison", "participants", "blocks", "population", "effects"),
    *("conditions", "calibration", "first-choices"),
)
FILES = (*(f"{name}.csv" for name in TABLES), RECORD, "report.html")


def _table(name: str, doc: str) -> Any:
    return property(lambda self: self.table(name), doc=doc)


class Fit:
    """The result of `foreplan.fit` or `foreplan.load`. Tables are DataFrames, computed when first used.

    Where several strategies were fitted, the winner comes first in every table.
    """

    def __init__(self, run: dict[str, Any], source: "Synthesis | Contents") -> None:
        self.run, self._source = run, source
        self._tables = dict(source.tables) if isinstance(source, Contents) else {}

    def table(self, name: str) -> pd.DataFrame:
        """The table that is saved as NAME.csv."""
        if name not in self._tables and name in TABLES and not isinstance(self._source, Contents):
            self._tables[name] = self._source.table(name)
        return self._tables[name]

    trials = _table("trials", "The trial table that was fitted.")
    comparison = _table("comparison", "How well each strategy explains the data.")
    participants = _table("participants", "Each participant's depth, parameters, fit and performance.")
    blocks = _table("blocks", "The posterior of depth in each block.")
    population = _table("population", "Population means, spreads and coefficients.")
    effects = _table("effects", "Differences between the levels of each predictor.")
    conditions = _table("conditions", "Mean depth in each cell of the factors.")

    @cached_property
    def posteriors(self) -> "dict[str, xr.DataTree]":
        """The draws of each strategy, as ArviZ reads them."""
        if isinstance(self._source, Contents):
            return dict(self._source.posteriors)
        return {model.name: model.tree() for model in self._source.models}

    @property
    def winner(self) -> str:
        return str(self.run["models"][0]["strategy"])

    @property
    def posterior(self) -> "xr.DataTree":
        return self.posteriors[self.winner]

    @property
    def converged(self) -> bool:
        """Whether every model met the stopping rule."""
        return bool(self.run["converged"])

    @property
    def verdict(self) -> str:
        return "\n".join(f"{model['strategy']}: {model['verdict']}" for model in self.run["models"])

    @property
    def left_out(self) -> pd.DataFrame:
        return pd.DataFrame(self.run["left_out"], columns=["participant", "reason"])

    @property
    def findings(self) -> list[str]:
        """The winner, mean depth, every effect on it, and who is at chance, in sentences."""
        from foreplan.reporting.sentences import findings

        return findings(self.comparison, self.participants, self.effects)

    def report(self) -> str:
        """The self-contained HTML page."""
        from foreplan.reporting.page import render

        return render(self.run, self.table)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the tables, the posteriors, `run.json` and `report.html`. They appear together or not at all."""
        began, folder = time.perf_counter(), Path(folder)
        earlier = stored_files(folder)
        with staged(folder, (*FILES, *(f"{name}.nc" for name in self.posteriors)), overwrite) as scratch:
            tables = {name: self.table(name) for name in TABLES}
            (scratch / "report.html").write_text(self.report(), encoding="utf-8")
            self.run["timings"].setdefault("tables_and_report", round(time.perf_counter() - began, 3))
            write_contents(scratch, Contents(self.run, tables, self.posteriors))
        for name in set(earlier) - set(stored_files(folder)):
            (folder / name).unlink(missing_ok=True)

    def __repr__(self) -> str:
        return f"Fit({self.run['task']}, {self.run['participants']} participants)\n{self.verdict}"


def load(folder: str | os.PathLike[str]) -> Fit:
    """Open the results that `Fit.save` or `foreplan fit` wrote. No model is run, and no code from the folder."""
    contents = read_contents(Path(folder))
    return Fit(contents.run, contents)
