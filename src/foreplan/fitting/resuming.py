"""The finished models of a run, kept so that they take little memory and an interrupted run need not fit them again."""

import hashlib
import json
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from io import StringIO
from pathlib import Path
from threading import Lock
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from foreplan.agents import Agent
from foreplan.analysis.fitted import MODEL_TABLES, ModelResult
from foreplan.checkpoints import Checkpoints
from foreplan.collector import return_freed_memory
from foreplan.data import Study, read_written, write_table
from foreplan.data.tables.written import text_columns
from foreplan.inference.hierarchy import Draw

if TYPE_CHECKING:
    import xarray as xr

IN_MEMORY = 100 * 2**20
"""Bytes of one model's draws. They wait in a temporary file if they are more."""


def unfinished(out: Path) -> Checkpoints:
    """What a run into this folder has finished so far."""
    return Checkpoints(out / ".unfinished")


class KeptModel:
    """A `ModelResult` reduced to its tables and its draws as NetCDF."""

    def __init__(
        self, agent: Agent, record: Any, centre: Sequence[Any], tables: Mapping[str, pd.DataFrame], draws: IO[bytes]
    ) -> None:
        self.agent, self.name, self.record, self.tables = agent, agent.name, record, tables
        self._centre = centre
        self._draws = draws
        weakref.finalize(self, self._draws.close)
        self._reading = Lock()

    def table(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    @property
    def centre(self) -> Draw:
        return Draw(*map(np.array, self._centre))

    def netcdf(self) -> bytes:
        with self._reading:
            self._draws.seek(0)
            return self._draws.read()

    def tree(self) -> "xr.DataTree":
        import xarray as xr

        return_freed_memory()
        return xr.load_datatree(self.netcdf(), engine="h5netcdf")

    @contextmanager
    def opened(self) -> Iterator["xr.Dataset"]:
        """The posterior, of which only what is used gets read."""
        import xarray as xr

        with self._reading, xr.open_dataset(self._draws, group="posterior", engine="h5netcdf") as posterior:  # type: ignore[arg-type]
            yield posterior


def _put_aside(write: Callable[[Any], object]) -> IO[bytes]:
    write(file := tempfile.SpooledTemporaryFile(IN_MEMORY))  # noqa: SIM115 (its `KeptModel` closes it)
    return file


def keep(fit: Callable[[], ModelResult]) -> KeptModel:
    model = fit()
    record = model.record
    is_large = 4 * record["chains"] * record["draws"] * model.centre.z.size > IN_MEMORY / 4
    tidy = return_freed_memory if is_large else lambda: None  # collecting is slow
    tidy()
    tables = {name: model.table(name) for name in MODEL_TABLES}
    tidy()
    draws = _put_aside(partial(model.tree().to_netcdf, engine="h5netcdf"))
    kept = KeptModel(model.agent, record, model.centre, tables, draws)
    del model
    tidy()
    return kept


def resumed(out: Path, study: Study, agent: Agent, settings: Any, fit: Callable[[], ModelResult]) -> ModelResult:
    """The stored model for exactly these trials and settings, or else a new fit, which is stored."""
    rows = hashlib.sha256(pd.util.hash_pandas_object(study.trials).to_numpy().tobytes()).hexdigest()
    store, key = unfinished(out), [rows, list(study.trials), settings]
    if (summary := store.load([key, "tables"])) and (draws := store.load([key, "draws"])):
        record, centre, texts = json.loads(summary)
        tables = {name: read_written(StringIO(csv, newline=""), columns) for name, (csv, columns) in texts.items()}
        return KeptModel(agent, record, centre, tables, _put_aside(lambda file: file.write(draws)))
    model, texts = keep(fit), {}
    for name, table in model.tables.items():
        write_table(table, csv := StringIO(newline=""))
        texts[name] = csv.getvalue(), text_columns(table)
    store.save([key, "draws"], model.netcdf())
    store.save(
        [key, "tables"], json.dumps([model.record, model.centre, texts], default=lambda array: array.tolist()).encode()
    )
    return model
