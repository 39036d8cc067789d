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
from foreplan.data.tables.conventions import Conventions
from foreplan.data.tables.identity import ID_HEADER, bare, match_ids
from foreplan.data.tables.surveys import read_survey
from foreplan.errors import InputError

ExclusionSource: TypeAlias = sheets.TableSource | Iterable[str | int]
_OUT = re.compile(r"(?<![a-z])(is|to)?(ex[ck]l|aus(ge|zu)?schl|drop|remov|omit|reject|discard)")
_IN = re.compile(r"(?<![a-z])(is|to)?(in[ck]l(?!in)|ein(ge|zu)?schl|keep|kept|retain)")
_NEGATION = re.compile(r"(?<![a-z])(no[tn]?|nicht|don'?t)(?![a-z])")
_REMARK = re.compile(r"reason|why|criteri|code|date|note|comment|grund|kriteri")


class Exclusions(NamedTuple):
    """`verbatim` IDs were given as Python text, so no spreadsheet has had them."""

    name: str
    ids: list[str]
    sha256: str | None = None
    verbatim: bool = False


def read_exclusions(source: ExclusionSource, conventions: Conventions) -> Exclusions:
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
        sheet = read_survey(source, "exclusion list", conventions).sheet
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
    columns = sheet.cells.columns.difference(["participant", "group", "session"])
    verdicts = {name: out for name in columns if (out := _verdict(sheet, name)) is not None}
    if len({out.tobytes() for out in verdicts.values()}) > 1:
        raise sheet.error(f"{' and '.join(verdicts)} could each say who is left out. Rename one.")
    if verdicts:
        return next(iter(verdicts.values()))
    for name in columns:
        words, blanks = cells.plain_words(sheet, name), cells.text(sheet, name).isna().any()
        ticks = words == {"yes", "no"} or (words == {"yes"} and blanks)
        if ticks or (_means_out(name) is not None and (blanks or words & {"no", "none"})):
            problem = "it is not clear whether this says who is left out, or whether everyone in the table is"
            raise sheet.error(f"{problem}. Give a column exclude with yes or no, or list nothing but the IDs.", name)
    return np.ones(len(sheet.cells), bool)


def _verdict(sheet: sheets.Sheet, column: str) -> np.ndarray | None:
    """Who is out by a column such as `exclude?` with yes and no, or `status` with keep and exclude."""
    words, out = cells.plain_words(sheet, column), _means_out(column)
    if out is not None and words & {"yes", "no"} and not _REMARK.search(column.casefold()):
        return cells.flags(sheet, column) == out
    meanings = {word: _means_out(word) if re.fullmatch(r"(not )?\w+", word) else None for word in words}
    if False in meanings.values() or (True in meanings.values() and not _REMARK.search(column.casefold())):
        stated = pd.Series(cells.text(sheet, column)).str.casefold()
        unclear = stated.isin([word for word, meaning in meanings.items() if meaning is None]).to_numpy()
        cells.refuse(sheet, column, unclear, "is neither include nor exclude, unlike others in this column")
        return stated.isin([word for word, meaning in meanings.items() if meaning]).to_numpy()
    return None


def _means_out(words: str) -> bool | None:
    """Whether a header or a cell speaks of leaving out or of keeping. None if of neither."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", words).casefold()
    out, kept = bool(_OUT.search(words)), bool(_IN.search(words))
    return None if out == kept else out != bool(_NEGATION.search(words))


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
