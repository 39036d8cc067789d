"""The finished models of a run, kept so that they take little memory and an interrupted run need not fit them again."""

import hashlib
import json
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from foreplan.agents import Agent
from foreplan.analysis.fitted import MODEL_TABLES, ModelResult
from foreplan.collector import return_freed_memory
from foreplan.data import Study
from foreplan.fitting.storage import FORMAT, read_contents, write_contents

if TYPE_CHECKING:
    import xarray as xr

UNFINISHED = ".unfinished"
IN_MEMORY = 100 * 2**20
"""Bytes of one model's draws."""


class KeptModel:
    """A `ModelResult` reduced to its tables and draws. Many draws wait in a temporary file, to spare memory."""

    def __init__(self, agent: Agent, record: Any, table: Callable[[str], pd.DataFrame], tree: "xr.DataTree") -> None:
        self.agent, self.name, self.record = agent, agent.name, record
        self.tables = {name: table(name) for name in MODEL_TABLES}
        return_freed_memory()
        self.draws = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115 (lives as long as this object)
        weakref.finalize(self, self.draws.close)
        self.draws.write(tree.to_netcdf(engine="h5netcdf"))

    def table(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def tree(self) -> "xr.DataTree":
        import xarray as xr

        return_freed_memory()
        self.draws.seek(0)
        return xr.load_datatree(self.draws.read(), engine="h5netcdf")


def keep(fit: Callable[[], ModelResult]) -> KeptModel:
    return_freed_memory()
    model = fit()
    return KeptModel(model.agent, model.record, model.table, model.tree())


def resumed(out: Path, study: Study, agent: Agent, settings: Any, fit: Callable[[], ModelResult]) -> ModelResult:
    """The stored model for exactly these trials and settings, or else a new fit, which is stored."""
    rows = pd.util.hash_pandas_object(study.trials).to_numpy().tobytes()
    key = hashlib.sha256(rows + json.dumps([list(study.trials), settings], default=str).encode()).hexdigest()[:24]
    folder = out / UNFINISHED / key
    if folder.is_dir():
        run, tables, trees = read_contents(folder)
        return KeptModel(agent, run["models"][0], tables.__getitem__, trees[agent.name])
    model = keep(fit)
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=folder.parent))
    write_contents(scratch, {"format": FORMAT, "models": [model.record]}, model.tables, [(model.name, model.tree())])
    scratch.rename(folder)
    return model


def forget_unfinished(out: Path) -> None:
    shutil.rmtree(out / UNFINISHED, ignore_errors=True)
