"""A fit: its tables, its posterior and its record, in memory and on disk."""

import json
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from foreplan.data import read_written, write_table
from foreplan.errors import InputError
from foreplan.folders import staged

if TYPE_CHECKING:
    import xarray as xr

    from foreplan.analysis.fitted import Fitted

FORMAT = 1
TABLES = ("trials", "blocks", "participants", "population", "effects", "conditions", "calibration", "first-choices")
FILES = (*(f"{name}.csv" for name in TABLES), "run.json", "report.html")


class Fit:
    """The result of `foreplan.fit` or `foreplan.load`. Tables are DataFrames, computed when first used."""

    def __init__(
        self,
        run: dict[str, Any],
        tables: dict[str, pd.DataFrame],
        posteriors: "dict[str, xr.DataTree]",
        fitted: "Sequence[Fitted]" = (),
    ) -> None:
        self.run, self._tables, self._posteriors, self._fitted = run, tables, posteriors, fitted

    def table(self, name: str) -> pd.DataFrame:
        """The table that is saved as NAME.csv."""
        if name not in self._tables:
            self._tables[name] = pd.concat([own.table(name) for own in self._fitted], ignore_index=True)
        return self._tables[name]

    trials = property(lambda self: self.table("trials"), doc="The trial table that was fitted.")
    blocks = property(lambda self: self.table("blocks"), doc="The posterior of depth in each block.")
    participants = property(lambda self: self.table("participants"), doc="Each participant's depth and parameters.")
    population = property(lambda self: self.table("population"), doc="Population means, spreads and coefficients.")
    effects = property(lambda self: self.table("effects"), doc="Differences between the levels of each predictor.")
    conditions = property(lambda self: self.table("conditions"), doc="Mean depth in each cell of the factors.")

    @property
    def posteriors(self) -> "dict[str, xr.DataTree]":
        """The draws of each strategy, as ArviZ reads them."""
        self._posteriors = self._posteriors or {own.agent.name: own.tree() for own in self._fitted}
        return self._posteriors

    @property
    def posterior(self) -> "xr.DataTree":
        return self.posteriors[self.run["models"][0]["strategy"]]

    @property
    def converged(self) -> bool:
        return bool(self.run["converged"])

    @property
    def verdict(self) -> str:
        return "\n".join(f"{model['strategy']}: {model['verdict']}" for model in self.run["models"])

    @property
    def left_out(self) -> pd.DataFrame:
        return pd.DataFrame(self.run["left_out"], columns=["participant", "reason"])

    @property
    def findings(self) -> list[str]:
        """Mean depth, and every effect on it, in sentences."""
        from foreplan.reporting.sentences import depth_sentence, effect_sentence

        effects = self.effects[self.effects["outcome"] == "depth"]
        return [depth_sentence(self.participants), *map(effect_sentence, effects.itertuples())]

    def report(self) -> str:
        """The self-contained HTML page."""
        from foreplan.reporting.page import render

        return render(self.run, self.table)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the tables, the posterior, `run.json` and `report.html`. They appear together or not at all."""
        began, folder = time.perf_counter(), Path(folder)
        stale = set(_posterior_files(folder)) - {f"{name}.nc" for name in self.posteriors}
        with staged(folder, (*FILES, *(f"{name}.nc" for name in self.posteriors)), overwrite) as scratch:
            for name in TABLES:
                write_table(self.table(name), scratch / f"{name}.csv")
            for name, tree in self.posteriors.items():
                (scratch / f"{name}.nc").write_bytes(tree.to_netcdf(engine="h5netcdf"))
            (scratch / "report.html").write_text(self.report(), encoding="utf-8")
            text = {name: [str(c) for c, own in self.table(name).items() if own.dtype.kind == "O"] for name in TABLES}
            timings = {"tables_and_report": round(time.perf_counter() - began, 3)} | self.run["timings"]
            record = self.run | {"timings": timings, "text_columns": text}
            (scratch / "run.json").write_text(
                json.dumps(record, indent=2, default=lambda x: x.item()), encoding="utf-8"
            )
        for name in stale:
            (folder / name).unlink(missing_ok=True)

    def __repr__(self) -> str:
        return f"Fit({self.run['task']}, {self.run['participants']} participants)\n{self.verdict}"


def _record(folder: Path) -> dict[str, Any]:
    path = folder / "run.json"
    try:
        run = json.loads(path.read_bytes())
        version, _ = run["format"], [model["strategy"] for model in run["models"]]
    except FileNotFoundError:
        raise InputError(f"{folder} holds no fit: it has no run.json.") from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not foreplan's ({error!r}).") from None
    if version != FORMAT:
        raise InputError(f"{path} has format {version}, and this foreplan reads format {FORMAT}. Update foreplan.")
    return run


def _posterior_files(folder: Path) -> list[str]:
    """Those of the fit in a folder, if there is one."""
    try:
        return [Path(f"{model['strategy']}.nc").name for model in _record(folder)["models"]]
    except (InputError, OSError):
        return []


def load(folder: str | os.PathLike[str]) -> Fit:
    """Open the results that `Fit.save` or `foreplan fit` wrote. No model is run, and no code from the folder."""
    import xarray as xr

    folder = Path(folder)
    run = _record(folder)
    text = run.pop("text_columns", {})
    tables = {name: read_written(folder / f"{name}.csv", text.get(name, ())) for name in TABLES}
    posteriors = {}
    for name in _posterior_files(folder):
        try:
            posteriors[name.removesuffix(".nc")] = xr.load_datatree(folder / name, engine="h5netcdf")
        except (OSError, ValueError) as error:
            raise InputError(f"{folder / name} cannot be loaded ({error}).") from None
    return Fit(run, tables, posteriors)
