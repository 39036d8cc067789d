"""Models that an interrupted run had finished, kept so that the next run need not fit them again."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from foreplan.analysis.fitted import MODEL_TABLES, ModelResult
from foreplan.api.storage import FORMAT, Contents, read_contents, write_contents
from foreplan.data import Study
from foreplan.planning import Agent

if TYPE_CHECKING:
    import xarray as xr

UNFINISHED = ".unfinished"


class Stored:
    """A `ModelResult` that was read back."""

    def __init__(self, agent: Agent, contents: Contents) -> None:
        self.agent, self.name, self.contents, self.record = agent, agent.name, contents, contents.run["models"][0]

    def table(self, name: str) -> pd.DataFrame:
        return self.contents.tables[name]

    def tree(self) -> "xr.DataTree":
        return self.contents.posteriors[self.name]


def resumed(out: Path, study: Study, agent: Agent, settings: Any, fit: Callable[[], ModelResult]) -> ModelResult:
    """The stored model for exactly these trials and settings, or else a new fit, which is stored."""
    rows = pd.util.hash_pandas_object(study.trials).to_numpy().tobytes()
    key = hashlib.sha256(rows + json.dumps([list(study.trials), settings], default=str).encode()).hexdigest()[:24]
    folder = out / UNFINISHED / key
    if folder.is_dir():
        return Stored(agent, read_contents(folder))
    model = fit()
    tables = {name: model.table(name) for name in MODEL_TABLES}
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=folder.parent))
    write_contents(scratch, Contents({"format": FORMAT, "models": [model.record]}, tables, {model.name: model.tree()}))
    scratch.rename(folder)
    return model


def forget_unfinished(out: Path) -> None:
    shutil.rmtree(out / UNFINISHED, ignore_errors=True)
