"""The visible sheets of an xlsx workbook, as the text that their cells show."""

import io
import re
import zipfile
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree.ElementTree import iterparse

from foreplan.data import limits
from foreplan.errors import InputError

SUFFIXES = (".xlsx", ".xlsm")
Rows: TypeAlias = dict[int, dict[int, str]]
"""The cells that hold anything, by row and column, both from 1. Formatting alone can reach to a sheet's far corner."""

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')


def worksheets(path: Path, content: bytes, top: int | None = None, only: str | None = None) -> dict[str, Rows]:
    """Each sheet by its title: whole, or its `top` rows."""
    import openpyxl

    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.require_within(unpacked / limits.MB, limits.TABLE_BYTES // limits.MB, "MB when unpacked", path)
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        wanted = [sheet for sheet in visible if only in (None, sheet.title)]
        for sheet in [] if top else wanted:
            _require_calculated(path, archive, sheet)
        return {sheet.title: _rows(path, sheet, top) for sheet in wanted}
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"{path}: not a readable xlsx workbook ({error}).") from error


def _require_calculated(path: Path, archive: zipfile.ZipFile, worksheet: Any) -> None:
    """Scripts write formulas without a value, or with a 0 and a request to calculate on opening. Excel stores it."""
    with worksheet._get_source() as source:
        if not re.search(rb"[<:]f[ >/]", xml := source.read()):
            return
    settings = b"".join(archive.read(name) for name in archive.namelist() if name.endswith("/workbook.xml"))
    placeholders = ("", "0") if re.search(rb'fullCalcOnLoad="(1|true)"', settings) else ("",)
    for _, element in iterparse(io.BytesIO(xml)):
        if element.tag.endswith("}c") and element.find("{*}f") is not None:
            if element.get("t") not in ("str", "inlineStr") and element.findtext("{*}v", "") in placeholders:
                raise InputError(
                    f"{path}, cell {element.get('r')}: its formula has no stored value. Open the workbook in Excel or "
                    "LibreOffice, recalculate it and save it, or write values in place of formulas."
                )
        elif element.tag.endswith("}row"):
            element.clear()


def _rows(path: Path, worksheet: Any, top: int | None) -> Rows:
    worksheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
    merges = {} if top else _merges(worksheet)
    rows: Rows = {}
    spanning: dict[int, tuple[int, str]] = {}
    passed, most_rows = 0, min(limits.ROWS, limits.WORKBOOK_ROWS)
    for number, row in enumerate(islice(worksheet.iter_rows(), top), 1):
        limits.require_within(number, most_rows, "rows", path)
        if row and (shown := {cell.column: _shown(path, cell) for cell in row if cell.value is not None}):
            spanning = {column: span for column, span in spanning.items() if span[0] >= number}
            rows[number] = dict(sorted(({column: text for column, (_, text) in spanning.items()} | shown).items()))
            spanning |= {column: (last, shown[column]) for column, last in merges.get(number, ()) if column in shown}
        passed += len(row) + len(spanning)
        limits.require_within(passed, limits.WORKBOOK_CELLS, "cells", path)
    return rows


def _merges(worksheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By first row, the column and last row of merged cells, whose value stands for all their rows.

    openpyxl tells them only after it has loaded a whole sheet as objects.
    """
    from openpyxl.utils import column_index_from_string

    merges = defaultdict(list)
    with worksheet._get_source() as source:
        for column, first, last in _MERGED.findall(source.read()):
            merges[int(first)].append((column_index_from_string(column.decode()), int(last)))
    return merges


def _shown(path: Path, cell: Any) -> str:
    """A cell as text, with the leading zeros that a format such as 00000 shows."""
    if type(cell.value) is int and cell.number_format.startswith("000") and not cell.number_format.strip("0"):
        return str(cell.value).zfill(len(cell.number_format))
    limits.require_within(len(text := str(cell.value)), limits.CELL_CHARACTERS, "characters in a cell", path)
    return text
