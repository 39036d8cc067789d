"""Item-level tables as survey tools export them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from foreplan.data.tables import cells
from foreplan.data.tables.identity import ID_HEADER, ID_KEYS, with_participant
from foreplan.data.tables.sheets import Sheet, TableSource, name_key, open_sheet
from foreplan.data.written import unshield

_TOOLS_OWN = frozenset({"submitdate", "lastpage"})
"""With these beside it, a column `id` holds the running number that LimeSurvey gives each response."""


def read_export(source: TableSource, id_column: str | None = None) -> pd.DataFrame:
    """A row of raw answers for each participant (and session), under the row numbers that the user sees."""
    wanted = ID_KEYS if id_column is None else {name_key(id_column)}
    header = f"{ID_HEADER} (name another with --id)" if id_column is None else f"a column {id_column}"
    # Of the rows that name the ID column, the first wide one is the header: a row of question texts may name it too.
    sheet = open_sheet(source, lambda keys: min(len(keys), 3) if keys & wanted else 0, "table of answers", header)
    if id_column is not None:
        sheet = sheet.spelled([id_column])
        sheet.require([id_column])
        others = [name for name in sheet.cells if name_key(name) == "participant" and name != id_column]
        sheet = replace(sheet, cells=sheet.cells.drop(columns=others).rename(columns={id_column: "participant"}))
    keys = set(map(name_key, sheet.cells))
    if keys >= _TOOLS_OWN and keys & ID_KEYS == {"id"}:
        raise sheet.error("its column id only numbers the responses. Name the participants' column with --id.")
    used = sheet.cells.loc[:, ~sheet.cells.columns.duplicated(keep=False) | _could_be_items(sheet)]
    sheet = _below_labels(with_participant(replace(sheet, cells=used), ["session"]))
    sheet.require([])
    labels = {
        name: cells.text(sheet, name, required=True) for name in ("participant", "session") if name in sheet.cells
    }
    answers = (sheet.cells.map(unshield) if sheet.sha256 else sheet.cells).assign(**labels)
    different = ~answers.map(cells.as_text).duplicated()
    repeated = answers.duplicated(list(labels)) & different
    cells.refuse(sheet, "participant", repeated.to_numpy(), "has an earlier row too. Keep the one that counts")
    return answers[different]


def _could_be_items(sheet: Sheet) -> np.ndarray:
    """Other columns may share a name, since they are not read."""
    return np.array([bool(re.search(r"\d|_", name)) or name_key(name) in ID_KEYS for name in sheet.cells.columns])


def _below_labels(sheet: Sheet) -> Sheet:
    """Without the rows of question texts and of import IDs that Qualtrics puts under the header."""
    top = sheet.cells.head(2).map(cells.as_text)
    is_label = top.map(lambda text: text.startswith('{"ImportId"') or text == "Response ID").any(axis=1).to_numpy()
    return replace(sheet, cells=sheet.cells.iloc[np.flatnonzero(is_label).max(initial=-1) + 1 :])
