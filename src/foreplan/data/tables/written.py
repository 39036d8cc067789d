"""The CSV files that foreplan writes, and their inverse."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any, TextIO

import pandas as pd

from foreplan.errors import InputError

# A spreadsheet runs text that starts like a formula, unless an apostrophe leads it. Text that has such apostrophes
# already gets one more, so that taking one off always restores it.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def _shield(cell: Any) -> Any:
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unshield(cell: Any) -> Any:
    """The text as it was before `write_table` kept spreadsheets from running it."""
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell) else cell


def _texts(frame: pd.DataFrame) -> dict[Any, list[str]]:
    """The different texts in each column that can hold any."""
    columns = frame.select_dtypes(exclude=["number", "bool"]).items()
    return {name: [cell for cell in column.unique() if isinstance(cell, str)] for name, column in columns}


def _map_text(frame: pd.DataFrame, change: Callable[[Any], Any]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for name, cells in _texts(frame).items():
        if any(change(cell) != cell for cell in cells):
            frame[name] = frame[name].map(change)
    return frame.rename(columns=change)


def _is_logical(column: pd.Series) -> bool:
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    return pd.api.types.infer_dtype(values, skipna=True) == "boolean"


def text_columns(frame: pd.DataFrame) -> list[str]:
    """Those that `read_written` must be told of."""
    return [str(name) for name, column in frame.items() if column.dtype.kind == "O" and not _is_logical(column)]


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str] | TextIO) -> None:
    """Write UTF-8 CSV without the index. Missing values are empty cells, and floats keep every digit.

    Truth values are TRUE and FALSE, which R and pandas both read as such.
    """
    frame = frame.copy(deep=False)
    for name in [name for name, column in frame.items() if _is_logical(column)]:
        frame[name] = frame[name].astype(object).map({True: "TRUE", False: "FALSE"})
    # Python's writer quotes a carriage return only if the lines end in one.
    has_return = any("\r" in cell for cells in _texts(frame).values() for cell in cells)
    _map_text(frame, _shield).to_csv(path, index=False, encoding="utf-8", lineterminator="\r\n" if has_return else "\n")


def read_written(path: str | os.PathLike[str] | TextIO, as_text: Iterable[str] = ()) -> pd.DataFrame:
    """Load what `write_table` wrote. The columns `as_text`, if present, stay text even if they look numeric."""
    try:
        frame = pd.read_csv(
            path,
            dtype={_shield(name): "str" for name in as_text},
            dtype_backend="numpy_nullable",
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            low_memory=False,
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be loaded ({error}).") from error
    return _map_text(frame.astype({name: _plain_dtype(column) for name, column in frame.items()}), unshield)


def _plain_dtype(column: pd.Series) -> Any:
    """NumPy's types, except for whole numbers and truth values with gaps, which NumPy cannot hold."""
    if isinstance(column.dtype, pd.StringDtype):
        return "str"
    if column.dtype.kind == "f" or (len(column) and column.isna().all()):
        return float
    return column.dtype if column.hasnans else getattr(column.dtype, "numpy_dtype", column.dtype)
