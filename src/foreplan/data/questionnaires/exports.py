"""Item-level tables as the scoring takes them."""

import warnings
from dataclasses import replace

import pandas as pd

from foreplan.data.study import some_of
from foreplan.data.tables import cells
from foreplan.data.tables.conventions import Conventions
from foreplan.data.tables.sheets import TableSource
from foreplan.data.tables.surveys import read_survey
from foreplan.data.tables.written import unshield


def read_export(source: TableSource, id_column: str | None = None) -> pd.DataFrame:
    """A row of raw answers for each participant (and session), under the row numbers that the user sees."""
    conventions = Conventions([] if id_column is None else [id_column])
    sheet = read_survey(source, "table of answers", conventions, items_only=True).sheet
    conventions.require_seen()
    if (nameless := cells.text(sheet, "participant").isna()).any() and not nameless.all():
        rows = some_of(map(str, sheet.cells.index[nameless]))
        warnings.warn(f"Not scored: {sheet.name} has no ID in row {rows}.", stacklevel=3)
        sheet = replace(sheet, cells=sheet.cells[~nameless])
    sheet.require([])
    labels = {
        name: cells.text(sheet, name, required=True) for name in ("participant", "session") if name in sheet.cells
    }
    answers = (sheet.cells.map(unshield) if sheet.sha256 else sheet.cells).assign(**labels)
    different = ~answers.map(cells.as_text).duplicated()
    repeated = answers.duplicated(list(labels)) & different
    cells.refuse(sheet, "participant", repeated.to_numpy(), "has an earlier row too. Keep the one that counts")
    return answers[different]
