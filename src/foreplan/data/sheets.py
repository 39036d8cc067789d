"""A user's table (CSV, TSV, xlsx or DataFrame) as named columns of raw cells that know their row numbers."""

import csv
import hashlib
import io
import os
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from foreplan.data import limits
from foreplan.data.written import unshield
from foreplan.errors import InputError

TableSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame
HeaderScore = Callable[[set[str]], int]
"""How well a row's cells, as `name_key`s, fit the header that is looked for. 0: not at all."""

WORKBOOKS = (".xlsx", ".xlsm")
SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)
SEPARATORS = ",;\t|"
_HEAD_BYTES = 2**18


class NoHeaderError(InputError):
    """The file is readable, but is not the kind of table that was looked for."""


def name_key(name: object) -> str:
    """What stays of a column's name when case, spaces and punctuation are ignored."""
    return re.sub(r"[\s_.\-]", "", str(name)).casefold()


@dataclass(frozen=True, eq=False)
class Sheet:
    """`cells` has no empty rows, and its index holds the row numbers that the user sees.

    `decimal_comma` marks a file with semicolons between its cells and commas in its numbers.
    """

    name: str
    cells: pd.DataFrame
    sha256: str | None = None
    decimal_comma: bool = False

    def error(self, problem: str, column: str | None = None, position: int | np.integer | None = None) -> InputError:
        row = "" if position is None else f", row {self.cells.index[position]}"
        return InputError(f"{self.name}{row}{f', column {column}' if column else ''}: {problem}")

    def distinct(self, column: str) -> tuple[np.ndarray, list[Any]]:
        """Each row's index into the column's different cells, and those cells, so that each is interpreted once."""
        codes, cells = _distinct(self.cells[column])
        return codes, list(map(unshield, cells)) if self.sha256 else cells

    def spelled(self, names: Iterable[str], aliases: Mapping[str, str] | None = None) -> "Sheet":
        """The sheet with the columns that stand for `names` spelled exactly so."""
        spelling = {name_key(name): name for name in names}
        cells = self.cells.rename(columns=aliases or {}).rename(columns=lambda name: spelling.get(name_key(name), name))
        if cells.columns.has_duplicates:
            raise self.error(f"two columns are named {cells.columns[cells.columns.duplicated()][0]}.")
        return replace(self, cells=cells)

    def require(self, names: Iterable[str]) -> None:
        if missing := [name for name in names if name not in self.cells]:
            raise self.error(f"no column {', '.join(missing)}. Its columns are {', '.join(self.cells.columns[:30])}.")
        if self.cells.empty:
            raise self.error("there are no rows below the header.")


def open_sheet(source: TableSource, score: HeaderScore, kind: str, header: str) -> Sheet:
    """Read a table. For messages, `kind` says what it is for, and `header` which columns it should have."""
    if isinstance(source, pd.DataFrame):
        limits.require_within(len(source), limits.ROWS, "rows", f"The {kind}")
        named = [name for name in source.index.names if name is not None and name not in source.columns]
        frame = source.reset_index(named) if named else source
        return Sheet(f"The {kind}", _tidy(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), list(frame.columns)))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"The {kind} must be a path or a DataFrame, not {type(source).__name__}.")
    path = Path(os.path.expanduser(source))
    content = limits.read_bytes(path, limits.TABLE_BYTES)
    sheet = (_from_workbook if path.suffix.lower() in WORKBOOKS else _from_text)(path, content, score)
    if sheet is None:
        raise NoHeaderError(f"{path}: none of its first {limits.HEADER_ROWS} rows is a header with {header}.")
    return replace(sheet, sha256=hashlib.sha256(content).hexdigest())


def has_header(path: Path, score: HeaderScore) -> bool:
    """Whether a file of unknown content starts like the table that is looked for."""
    try:
        if path.suffix.lower() in WORKBOOKS:
            return any(_find_header(rows, score)[0] for rows in top_rows(path))
        head = limits.read_bytes(path, limits.TABLE_BYTES, head=_HEAD_BYTES)
        # The column names are ASCII, so a look at them needs no encoding.
        return _find_separator(head.replace(b"\0", b"").decode("ascii", "ignore"), score) is not None
    except InputError:
        return False


def top_rows(path: Path, count: int = limits.HEADER_ROWS) -> list[list[list[str]]]:
    """The first rows of each visible sheet of a workbook."""
    return [rows for _, rows in _worksheets(path, limits.read_bytes(path, limits.TABLE_BYTES), count)]


def decode(path: Path, content: bytes) -> str:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup if content else ""
    if text is None or "\0" in text:
        raise InputError(f"{path}: it has NUL bytes, so it is damaged or not text. Save it as CSV (UTF-8) or xlsx.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Like `pd.factorize`, with an empty text at index -1 for the missing cells."""
    try:
        codes, cells = pd.factorize(column)
    except TypeError:  # lists and the like
        codes, cells = pd.factorize(column.map(str, na_action="ignore"))
    return codes, [*cells.tolist(), ""]


def _find_header(rows: Iterable[Sequence[str]], score: HeaderScore) -> tuple[int, int]:
    """The best score among the first rows, and the position of the first row that has it."""
    scores = [score({name_key(cell) for cell in row} - {""}) for row in islice(rows, limits.HEADER_ROWS)]
    return (max(scores), int(np.argmax(scores))) if scores else (0, 0)


def _find_separator(text: str, score: HeaderScore) -> tuple[str, int] | None:
    """The separator under which some line is the best header, and that line's position."""
    lines = [line[: csv.field_size_limit()] for line in re.split("\r\n?|\n", text[:_HEAD_BYTES], maxsplit=99)[:99]]
    found = {
        separator: _find_header((next(_records([line], separator), []) for line in lines), score)
        for separator in SEPARATORS
    }
    separator = max(found, key=lambda separator: found[separator][0])
    return (separator, found[separator][1]) if found[separator][0] else None


def _records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _from_text(path: Path, content: bytes, score: HeaderScore) -> Sheet | None:
    text = decode(path, content)
    limits.require_within(text.count("\n"), limits.ROWS, "rows", path)
    if (found := _find_separator(text, score)) is None:
        return None
    separator, above = found
    body = text.split("\n", above)[-1].rstrip("\n")
    try:
        widths = np.fromiter(map(len, _records(io.StringIO(body), separator)), int)
        limits.require_within(widths.max(), limits.COLUMNS, "columns", path)
        limits.require_within(widths.max() * len(widths), limits.CELLS, "cells", path)
        grid = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=separator,
            names=range(widths.max()),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).set_axis(np.arange(len(widths)) + above + 1)
    except InputError:
        raise
    except (csv.Error, ValueError) as error:
        raise InputError(f"{path}: not a well-formed table; look for an unclosed quote ({error}).") from error

    header = list(grid.iloc[0])
    width = max(place for place, name in enumerate(header, 1) if name.strip())
    uneven = _filled(grid[widths < width]).index.union(_filled(grid.iloc[:, widths[0] :]).index)
    if len(uneven):
        count = int(widths[uneven[0] - above - 1])
        raise InputError(f"{path}, row {uneven[0]}: it has {count} cell{'s' * (count != 1)}, and the header {width}.")
    comma = separator == ";" and "," in body and re.search(r'(?m)\d,\d+[ "]*(;|$)', body) is not None
    return Sheet(str(path), _tidy(grid.iloc[1:], header), decimal_comma=comma)


def _from_workbook(path: Path, content: bytes, score: HeaderScore) -> Sheet | None:
    headers = {title: _find_header(rows, score) for title, rows in _worksheets(path, content, limits.HEADER_ROWS)}
    titles = [title for title, (fit, _) in headers.items() if fit]
    if not titles:
        return None
    if len(titles) > 1:
        raise InputError(f"{path}: the sheets {' and '.join(titles)} could each be meant. Give a file with just one.")
    [(title, rows)] = _worksheets(path, content, limits.ROWS + 1, only=titles[0])
    above = headers[title][1]
    limits.require_within(len(rows), limits.ROWS, "rows", path)
    limits.require_within(len(rows) * max(map(len, rows)), limits.CELLS, "cells", path)
    grid = pd.DataFrame(rows[above:], index=range(above + 1, len(rows) + 1), dtype=object).fillna("")
    return Sheet(str(path), _tidy(grid.iloc[1:], list(grid.iloc[0])))


def _worksheets(path: Path, content: bytes, count: int, only: str | None = None) -> list[tuple[str, list[list[str]]]]:
    import openpyxl

    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
        limits.require_within(unpacked / limits.MB, limits.TABLE_BYTES // limits.MB, "MB when unpacked", path)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return [(sheet.title, _shown_rows(path, sheet, count)) for sheet in visible if only in (None, sheet.title)]
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"{path}: not a readable xlsx workbook ({error}).") from error


def _shown_rows(path: Path, worksheet: Any, count: int) -> list[list[str]]:
    worksheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
    rows = []
    for row in islice(worksheet.iter_rows(), count):
        limits.require_within(len(row), limits.COLUMNS, "columns", path)
        rows.append([_shown(cell) for cell in row])
    return rows


def _shown(cell: Any) -> str:
    """A cell as text, with the leading zeros that a format such as 00000 shows."""
    if type(cell.value) is int and cell.number_format.startswith("000") and not cell.number_format.strip("0"):
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else str(cell.value)


def _filled(grid: pd.DataFrame) -> pd.DataFrame:
    """The rows that hold anything."""
    empty = np.arange(len(grid))
    for _, column in grid.items():
        codes, cells = _distinct(column.iloc[empty])
        empty = empty[np.array([not str(cell).strip() for cell in cells])[codes]]
    return grid.drop(grid.index[empty]) if len(empty) else grid


def _tidy(grid: pd.DataFrame, header: Sequence[object]) -> pd.DataFrame:
    """Name the columns. Those without a name, such as the row numbers that R and pandas write, are dropped."""
    names = [unshield(str(name).strip()) for name in header]
    named = [bool(name) and not re.fullmatch(r"Unnamed: \d+", name) for name in names]
    return _filled(grid.set_axis(names, axis=1).loc[:, named])
