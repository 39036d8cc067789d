"""A user's table (CSV, TSV, xlsx or DataFrame) as named columns of raw cells that know their row numbers."""

import csv
import hashlib
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from foreplan.data import limits
from foreplan.data.tables import workbooks
from foreplan.data.tables.written import unshield
from foreplan.errors import InputError

TableSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame
HeaderScore = Callable[[set[str]], int]
"""How well a row's cells, as `name_key`s, fit the header that is looked for. 0: not at all."""

SUFFIXES = (".csv", ".tsv", ".txt", *workbooks.SUFFIXES)
WRITTEN_TABLE = "trials.csv"
SEPARATORS = ",;\t|"
ARCHIVES = (".zip", ".jrzip", ".7z", ".rar", ".tar", ".gz", ".tgz")
_HEAD_BYTES = 2**18


class NoHeaderError(InputError):
    """The file is readable, but is not the kind of table that was looked for."""


def name_key(name: object) -> str:
    """What stays of a column's name when case, spaces and punctuation are ignored."""
    return re.sub(r"[\s_.\-]", "", str(name)).casefold()


@dataclass(frozen=True, eq=False)
class Sheet:
    """`cells` has no empty rows, and its index holds the row numbers that the user sees.

    `decimal_comma` marks a file with semicolons between its cells and commas in its numbers. `bare_na` marks one that
    quotes its text, but never NA, as R writes them. `literal` marks a table whose writer has another way to say that
    text is missing, and `without_codes` has the columns of which the user says that nothing in them is a code for that.
    """

    name: str
    cells: pd.DataFrame
    sha256: str | None = None
    decimal_comma: bool = False
    bare_na: bool = False
    literal: bool = False
    without_codes: frozenset[str] = frozenset()

    @cached_property
    def na_is_missing(self) -> bool:
        """Whether the table shows that it writes NA for a missing value, so that NA in its text is no level."""
        measures = self.cells.loc[:, ~self.cells.columns.isin(["participant", "group", "session"])]
        columns = ({str(cell).strip() for cell in _distinct(column)[1]} - {""} for _, column in measures.items())
        return self.bare_na or any(
            "NA" in words and len(words) > 1 and all(re.fullmatch(r"NA|-?\d[\d.,e+-]*", word) for word in words)
            for words in columns
        )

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
        cells = _tidy(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), list(frame.columns))
        return Sheet(f"The {kind}", cells, literal=True)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"The {kind} must be a path or a DataFrame, not {type(source).__name__}.")
    path = Path(os.path.expanduser(source))
    content = limits.read_bytes(path, limits.TABLE_BYTES)
    require_unpacked(path)
    sheet = (_from_workbook if is_workbook(path) else _from_text)(path, content, score)
    if sheet is None:
        raise NoHeaderError(f"{path}: none of its first {limits.HEADER_ROWS} rows is a header with {header}.")
    return replace(sheet, sha256=hashlib.sha256(content).hexdigest())


def has_header(path: Path, score: HeaderScore) -> bool:
    """Whether a file of unknown content starts like the table that is looked for."""
    try:
        if is_workbook(path):
            return bool(_workbook_headers(path, limits.read_bytes(path, limits.TABLE_BYTES), score))
        head = limits.read_bytes(path, limits.TABLE_BYTES, head=_HEAD_BYTES)
        return find_separator(as_unicode(head), score) is not None
    except InputError:
        return False


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in workbooks.SUFFIXES


def require_unpacked(path: Path) -> None:
    if path.suffix.lower() in ARCHIVES:
        raise InputError(f"{path}: it is an archive. Unzip it, and give the folder or file that comes out.")


def as_unicode(content: bytes) -> str:
    from bs4 import UnicodeDammit

    if not content:  # the library would log it as undecodable
        return ""
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""


def decode(path: Path, content: bytes) -> str:
    if "\0" in (text := as_unicode(content)):
        raise InputError(f"{path}: it has NUL bytes, so it is damaged or not text. Save it as CSV (UTF-8) or xlsx.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Like `pd.factorize`, with an empty text at index -1 for the missing cells."""
    try:
        codes, cells = pd.factorize(column)
    except TypeError:  # lists and the like
        codes, cells = pd.factorize(column.map(str, na_action="ignore"))
    return codes, [*cells.tolist(), ""]


def _find_header(rows: Iterable[Iterable[str]], score: HeaderScore) -> tuple[int, int]:
    """The best score among the first rows, and the position of the first row that has it."""
    scores = [score({name_key(cell) for cell in row} - {""}) for row in islice(rows, limits.HEADER_ROWS)]
    return (max(scores), int(np.argmax(scores))) if scores else (0, 0)


def find_separator(text: str, score: HeaderScore) -> tuple[str, int] | None:
    """The separator under which some line is the best header, and that line's position."""
    lines = [line[: limits.CELL_CHARACTERS] for line in re.split("\r\n?|\n", text[:_HEAD_BYTES], maxsplit=99)[:99]]
    found = {
        separator: _find_header((next(_records([line], separator), []) for line in lines), score)
        for separator in SEPARATORS
    }
    separator = max(found, key=lambda separator: found[separator][0])
    if found[separator][0]:
        return separator, found[separator][1]
    # R's write.table puts spaces between cells. Its header is the first line, and is quoted or too wide for a title.
    first = next(_records(lines[:1], " "), [])
    like_r = re.fullmatch(r'("[^"]*" )+"[^"]*"', lines[0]) or (len(first) > 8 and "_" in lines[0])
    return (" ", 0) if like_r and _find_header([first], score)[0] else None


def _records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _from_text(path: Path, content: bytes, score: HeaderScore) -> Sheet | None:
    text = decode(path, content)
    limits.require_within(text.count("\n"), limits.ROWS, "rows", path)
    if (found := find_separator(text, score)) is None:
        return None
    separator, above = found
    body = text.split("\n", above)[-1].rstrip("\n")
    plain = body.encode()
    limits.require_within(max(map(len, io.BytesIO(plain))) / limits.MB, limits.LINE_MB, "MB in a line", path)
    try:
        numbers, plain = _rectangle(path, plain, separator, above + 1)
        grid = pd.read_csv(
            io.BytesIO(plain),
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).set_axis(numbers)
    except InputError:
        raise
    except (csv.Error, ValueError) as error:
        raise InputError(f"{path}: not a well-formed table; look for an unclosed quote ({error}).") from error
    comma = separator == ";" and "," in body and re.search(r'(?m)\d,\d+[ "]*(;|$)', body) is not None
    quoted_na = '"NA"' in body
    bare_na, literal = body.startswith('"') and not quoted_na, quoted_na or path.name == WRITTEN_TABLE
    return Sheet(str(path), _tidy(grid.iloc[1:], list(grid.iloc[0])), None, comma, bare_na, literal)


def _rectangle(path: Path, table: bytes, separator: str, first: int) -> tuple[np.ndarray, bytes]:
    """The rows' numbers, and the table without empty, short rows and what lies right of the header's last name.

    pandas would pad every row to the width of the widest.
    """

    def records() -> Iterator[list[str]]:
        return _records(io.TextIOWrapper(io.BytesIO(table), "utf-8"), separator)

    header = next(records())
    widths = np.fromiter(map(len, records()), int)
    if set(widths[1:].tolist()) - {0, 1} == {len(header) + 1} and _has_row_names(islice(records(), 1, None), table):
        header, widths[0] = ["Unnamed: 0", *header], widths[0] + 1
        table = f'"{header[0]}"{separator}'.encode() + table
    width = max(place for place, name in enumerate(header, 1) if name.strip())
    limits.require_table(int((widths >= width).sum()), width, path)
    if (widths != width).any():
        writer = csv.writer(even := io.StringIO(), delimiter=separator)
        for number, record in enumerate(records(), first):
            if "".join(record if len(record) < width else record[len(header) :]).strip():
                cells = f"{len(record)} cell{'s' * (len(record) != 1)}"
                raise InputError(f"{path}, row {number}: it has {cells}, and the header {width}.")
            if len(record) >= width:
                writer.writerow(record[:width])
        table = even.getvalue().encode()
    return np.flatnonzero(widths >= width) + first, table


def _has_row_names(records: Iterable[list[str]], table: bytes) -> bool:
    """Whether rows with one cell more than the header start with R's row names, and do not end in a separator."""
    names, ends = zip(*((record[0], record[-1].strip()) for record in records if record[1:]), strict=True)
    like_r = all(map(str.isdigit, names)) or table.count(b'\n"') >= len(names)
    return like_r and len(set(names)) == len(names) and any(ends)


def _workbook_headers(path: Path, content: bytes, score: HeaderScore) -> dict[str, int]:
    """The header's row in each sheet that has one."""
    tops = workbooks.worksheets(path, content, limits.HEADER_ROWS)
    found = {title: _find_header((row.values() for row in rows.values()), score) for title, rows in tops.items()}
    return {title: list(tops[title])[place] for title, (fit, place) in found.items() if fit}


def _from_workbook(path: Path, content: bytes, score: HeaderScore) -> Sheet | None:
    headers = _workbook_headers(path, content, score)
    if not headers:
        return None
    if len(headers) > 1:
        raise InputError(f"{path}: the sheets {' and '.join(headers)} could each be meant. Give a file with just one.")
    [(title, first)] = headers.items()
    rows = workbooks.worksheets(path, content, only=title)[title]
    header, numbers = rows[first], [number for number in rows if number > first]
    limits.require_table(len(numbers), len(header), path)
    limits.require_within(len(numbers) * len(header), limits.WORKBOOK_CELLS, "cells", path)
    cells = [[rows[number].get(column, "") for column in header] for number in numbers]
    return Sheet(str(path), _tidy(pd.DataFrame(cells, numbers, list(header), dtype=object), list(header.values())))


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
