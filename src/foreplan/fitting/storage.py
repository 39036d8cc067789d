"""Results on disk: a record, tables and posteriors in one folder. Whole fits and single models are stored alike."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from foreplan.data import read_written, write_table
from foreplan.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

FORMAT = 1
RECORD = "run.json"


class Contents(NamedTuple):
    run: dict[str, Any]
    tables: Mapping[str, pd.DataFrame]
    posteriors: "Mapping[str, xr.DataTree]"


def write_contents(
    folder: Path, run: dict[str, Any], tables: Mapping[str, pd.DataFrame], trees: "Iterable[tuple[str, xr.DataTree]]"
) -> None:
    """The record lists the tables, with the columns that hold text, so that IDs such as 007 come back as they were.

    `trees` gives each strategy's name and posterior, of which only one at a time need be in memory.
    """
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")
    for name, tree in trees:
        (folder / f"{name}.nc").write_bytes(tree.to_netcdf(engine="h5netcdf"))
    text = {name: [str(own) for own in table if table[own].dtype.kind == "O"] for name, table in tables.items()}
    write_record(folder, run | {"tables": text})


def write_record(folder: Path, run: Mapping[str, Any]) -> None:
    record = json.dumps(run, indent=2, default=lambda number: number.item())
    (folder / RECORD).write_text(record, encoding="utf-8")


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / RECORD
    try:
        run = json.loads(path.read_bytes())
        if run["format"] != FORMAT:
            raise InputError(f"{path} has format {run['format']}, and this foreplan reads format {FORMAT}. Update it.")
        if any(Path(name).name != name for name in (*run["tables"], *run.get("figures", ()), *model_names(run))):
            raise InputError(f"{path} names files outside its folder.")
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} holds no fit: it has no {RECORD}.") from None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not foreplan's ({error!r}).") from None
    return run


def model_names(run: Mapping[str, Any]) -> list[str]:
    return [model["strategy"] for model in run["models"]]


def read_contents(folder: Path) -> Contents:
    import xarray as xr

    run, posteriors = read_record(folder), {}
    run.pop("files", None)
    tables = {name: read_written(folder / f"{name}.csv", text) for name, text in run.pop("tables").items()}
    for name in model_names(run):
        try:
            posteriors[name] = xr.load_datatree(folder / f"{name}.nc", engine="h5netcdf")
        except (OSError, ValueError) as error:
            raise InputError(f"{folder / name}.nc cannot be loaded ({error}).") from None
    return Contents(run, tables, posteriors)
