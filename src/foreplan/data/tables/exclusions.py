"""The reader of exclusion lists."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from foreplan.data import limits
from foreplan.data.tables import cells, sheets, workbooks
from foreplan.data.tables.identity import ID_HEADER, bare, id_header, match_ids, with_participant
from foreplan.errors import InputError

ExclusionSource: TypeAlias = sheets.TableSource | Iterable[str | int]
_VERDICTS = ("exclude", "excluded", "include", "included")


class Exclusions(NamedTuple):
    """`verbatim` IDs were given as Python text, so no spreadsheet has had them."""

    name: str
    ids: list[str]
    sha256: str | None = None
    verbatim: bool = False


def read_exclusions(source: ExclusionSource) -> Exclusions:
    """The IDs in a table with an ID column, in a file with nothing but IDs, or in a list."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        if not isinstance(source, Iterable) or isinstance(source, bytes):
            raise InputError(f"exclude must be a file or a list of IDs, not {source!r}.")
        ids = list(source)
        if any(isinstance(each, os.PathLike) for each in ids):
            raise InputError("exclude must be one file, or a list of IDs.")
        verbatim = all(isinstance(each, str) for each in ids)
        return Exclusions("The exclusion list", sorted(set(map(cells.as_text, ids))), None, verbatim)
    try:
        sheet = with_participant(sheets.open_sheet(source, id_header, "exclusion list", ID_HEADER))
    except sheets.NoHeaderError:
        assert not isinstance(source, pd.DataFrame)
        return _read_plain_list(Path(os.path.expanduser(source)))
    return Exclusions(sheet.name, sorted(set(cells.text(sheet, "participant")[_marked(sheet)].dropna())), sheet.sha256)


def match_exclusions(exclusions: Exclusions, participants: set[str]) -> dict[str, str]:
    """The participant that each entry stands for. An ID with a remark is refused, or its owner would stay in."""
    matches = match_ids(exclusions.ids, participants, exclusions.name, exclusions.verbatim)
    staying = {bare(name): name for name in participants - set(matches.values())}
    for entry in exclusions.ids:
        if entry not in matches and (owner := staying.get(bare(re.split(r"[\s,;:(#]", entry, maxsplit=1)[0]))):
            raise InputError(
                f"{exclusions.name}: {entry[:60]!r} is more than the ID {owner}. "
                "Give each ID alone, and remarks in a column of their own."
            )
    return matches


def _marked(sheet: sheets.Sheet) -> np.ndarray:
    """Every row, unless the table lists everyone and has a column that says who is out."""
    sheet = sheet.spelled(_VERDICTS)
    verdicts = [name for name in _VERDICTS if name in sheet.cells and cells.has_flags(sheet, name)]
    if len(verdicts) > 1:
        raise sheet.error(f"{' and '.join(verdicts)} could each say who is left out. Rename one.")
    if not verdicts:
        return np.ones(len(sheet.cells), bool)
    return cells.flags(sheet, verdicts[0]) == verdicts[0].startswith("ex")


def _read_plain_list(path: Path) -> Exclusions:
    content = limits.read_bytes(path, limits.TABLE_BYTES)
    rows: Iterable[tuple[int, Iterable[str]]]
    if sheets.is_workbook(path):
        book = workbooks.worksheets(path, content).values()
        rows = ((number, row.values()) for sheet in book for number, row in sheet.items())
    else:
        text = sheets.decode(path, content)
        limits.require_within(sum(map(text.count, "\n" + sheets.SEPARATORS)), limits.ROWS, "entries", path)
        lines = (re.sub(r"(^|\s)#.*", "", line) for line in text.split("\n"))
        rows = enumerate((re.split(f"[{sheets.SEPARATORS}]", line.replace('"', "")) for line in lines), 1)
    filled = [(number, ids) for number, row in rows if (ids := list(filter(None, map(cells.as_text, row))))]
    for number, ids in filled:
        if len(ids) > 1 and len(filled) > 1:
            raise InputError(f"{path}, row {number}: a list with several columns needs a header with {ID_HEADER}.")
    listed = {each for _, ids in filled for each in ids}
    # "12 15" is two IDs and "12 fell asleep" one, but "pilot 3" is an ID as it stands.
    for each in [each for each in listed if re.match(r"\d+\s", each)]:
        words = each.split()
        if not all(map(str.isdigit, words)):
            raise InputError(
                f"{path}: {each!r} is more than an ID. Put remarks after a #, or add a header with {ID_HEADER}."
            )
        listed.remove(each)
        listed.update(words)
    return Exclusions(str(path), sorted(listed), hashlib.sha256(content).hexdigest())
