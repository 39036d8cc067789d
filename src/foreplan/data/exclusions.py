"""The reader of exclusion lists."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd

from foreplan.data import cells, limits, sheets
from foreplan.data.identity import ID_HEADER, id_header, with_participant
from foreplan.errors import InputError

ExclusionSource: TypeAlias = sheets.TableSource | Iterable[str | int]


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
    return Exclusions(sheet.name, sorted(set(cells.text(sheet, "participant").dropna())), sheet.sha256)


def _read_plain_list(path: Path) -> Exclusions:
    content = limits.read_bytes(path, limits.TABLE_BYTES)
    if path.suffix.lower() in sheets.WORKBOOKS:
        rows = [row for sheet in sheets.top_rows(path, limits.ROWS) for row in sheet]
    else:
        lines = [re.sub(r"(^|\s)#.*", "", line) for line in sheets.decode(path, content).split("\n")]
        rows = [re.split(f"[{sheets.SEPARATORS}]", line.replace('"', "")) for line in lines]
    filled = {number: ids for number, row in enumerate(rows, 1) if (ids := list(filter(None, map(cells.as_text, row))))}
    for number, ids in filled.items():
        if len(ids) > 1 and len(filled) > 1:
            raise InputError(f"{path}, row {number}: a list with several columns needs a header with {ID_HEADER}.")
    listed = {each for ids in filled.values() for each in ids}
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
