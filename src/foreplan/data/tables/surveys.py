"""Tables with a row per participant, as labs keep them and as survey tools export them."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foreplan.data.tables import cells
from foreplan.data.tables.conventions import Conventions
from foreplan.data.tables.identity import COUNTER_KEYS, ID_KEYS, id_column
from foreplan.data.tables.sheets import Sheet, TableSource, name_key, open_sheet


class Survey(NamedTuple):
    """`counter` is the ID column's own name, if that is also what survey tools call their running numbers."""

    sheet: Sheet
    counter: str | None


def read_survey(source: TableSource, kind: str, conventions: Conventions, *, items_only: bool = False) -> Survey:
    """The table without rows of labels, its IDs as `participant`. With `items_only`, other names may repeat."""
    sheet = open_sheet(source, conventions.header_score, kind, conventions.id_header)
    column, names = id_column(sheet, conventions.id), sheet.cells.columns
    if items_only:
        needed = [bool(re.search(r"\d|_", name)) or name == column or name_key(name) in ID_KEYS for name in names]
        sheet = replace(sheet, cells=sheet.cells.loc[:, ~names.duplicated(keep=False) | np.array(needed)])
    sheet = _below_labels(conventions.with_participant(sheet, ["group", "session"]))
    return Survey(sheet, column if name_key(column) in COUNTER_KEYS and not conventions.names(column) else None)


def _below_labels(sheet: Sheet) -> Sheet:
    """Without the rows of question texts and of import IDs that Qualtrics and SoSci Survey put under the header."""
    top = sheet.cells.head(2).map(cells.as_text)
    label = re.compile(r"""\{["']ImportId|Response ID$|Interview(-Nummer| number) \(""")
    is_label = top.map(lambda text: label.match(text) is not None).any(axis=1).to_numpy()
    return replace(sheet, cells=sheet.cells.iloc[np.flatnonzero(is_label).max(initial=-1) + 1 :])
