"""Tables with a row per participant, joined to the trials."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreplan.data import limits
from foreplan.data.study import Study, some_of
from foreplan.data.tables import cells
from foreplan.data.tables.conventions import Conventions
from foreplan.data.tables.identity import NAME_THE_IDS, bare, match_ids
from foreplan.data.tables.sheets import Sheet, TableSource
from foreplan.data.tables.surveys import Survey, read_survey
from foreplan.data.tables.trials import known_columns
from foreplan.errors import InputError


def read_covariates(source: TableSource, conventions: Conventions) -> Survey:
    sheet, counter = read_survey(source, "table of covariates", conventions)
    sheet.require([])
    if len(sheet.cells.columns) == 1:
        raise sheet.error("it has no column besides the IDs.")
    return Survey(conventions.without_codes(sheet, sheet.cells.columns.difference(["participant", "session"])), counter)


def join_covariates(study: Study, surveys: list[Survey]) -> Study:
    """The study with the covariates as further columns. Their `group` replaces any other."""
    trials, notes, sheets = study.trials, list(study.notes), [survey.sheet for survey in surveys]
    for sheet, counter in surveys:
        if counter:
            _require_ids(sheet, counter, study.participants)
    if any("group" in sheet.cells for sheet in sheets):
        trials = trials.drop(columns="group", errors="ignore")
    for sheet in sheets:
        key = [name for name in ("participant", "session") if name in sheet.cells and name in trials]
        for name in set(sheet.cells) & {*known_columns(study.task), "start"} - {*key, "group"}:
            raise sheet.error("the trial table has its own use for this name. Rename the column.", name)
        limits.require_table(len(trials), len({*trials, *sheet.cells}), f"{sheet.name}, joined to the trials")
        people = _rows_by_key(sheet, key, study)
        row = people.index.get_indexer(trials.set_index(key).index)
        if (row < 0).all():
            raise _about_nobody(sheet, study)
        if len(absent := trials["participant"][row < 0].unique()):
            notes.append(f"{sheet.name} has no row for {len(absent)} of the participants: {some_of(absent)}.")
        joined = people.reset_index(drop=True).reindex(row).set_axis(trials.index)
        for name in joined.columns.intersection(trials.columns):
            joined[name] = _merged(sheet, trials[name], joined[name], trials["participant"])
        trials = pd.concat([trials.drop(columns=joined.columns, errors="ignore"), joined], axis=1)
    if "group" in trials and trials["group"].isna().all():
        trials = trials.drop(columns="group")
    return replace(study, trials=trials, notes=tuple(notes))


def _require_ids(sheet: Sheet, counter: str, participants: list[str]) -> None:
    """Refuse IDs that rise as a tool's running numbers do, if another column could pair the rows with other people."""
    listed = pd.Series(cells.text(sheet, "participant")).dropna()
    if not (listed.str.fullmatch(r"0|[1-9][0-9]{0,8}").all() and listed.astype(int).is_monotonic_increasing):
        return
    known = set(map(bare, participants))
    for name in sheet.cells.columns.difference(["participant", "group", "session"]):
        rival = pd.Series(cells.text(sheet, name)).dropna().map(bare)
        fitting = set(rival) & known
        if len(fitting) > max(3, len(known) / 2) and rival.nunique() >= 0.8 * len(rival) and not rival.equals(listed):
            raise sheet.error(f"{counter} may only number the responses, and {name} fits the IDs too. {NAME_THE_IDS}")


def _rows_by_key(sheet: Sheet, key: list[str], study: Study) -> pd.DataFrame:
    """The rows about the study's participants, under their IDs as the study spells them. No other row is read."""
    listed = pd.Series(cells.text(sheet, "participant"))
    everyone = [*study.participants, *(each.participant for each in study.left_out)]
    participant = listed.map(match_ids(listed.dropna(), everyone, sheet.name)).astype("str")
    relevant = participant.isin(study.participants).to_numpy()
    if not relevant.any():
        raise _about_nobody(sheet, study)
    sheet, participant = replace(sheet, cells=sheet.cells[relevant]), participant[relevant].reset_index(drop=True)
    columns = {
        name: cells.levels(sheet, name) if name in ("group", *key) else cells.predictor(sheet, name)
        for name in sheet.cells.columns.drop("participant")
    }
    people = pd.DataFrame(columns).assign(participant=participant)
    if "session" in key:
        sessions = match_ids(people["session"].dropna(), study.trials["session"].unique(), sheet.name)
        people["session"] = people["session"].replace(sessions)
    people = people.drop_duplicates()
    repeated = np.isin(np.arange(len(participant)), people.index[people.duplicated(key)])
    cells.refuse(sheet, "participant", repeated, "has an earlier row with other values")
    if "group" in people:
        moved = people["group"].fillna("") != people["group"].fillna("").groupby(participant).transform("first")
        cells.refuse(
            sheet, "group", np.isin(np.arange(len(participant)), people.index[moved]), "is this person's second group"
        )
    return people.set_index(key)


def _about_nobody(sheet: Sheet, study: Study) -> InputError:
    return sheet.error(f"none of its rows is about anyone in the study, such as {study.participants[0]}.")


def _merged(sheet: Sheet, old: pd.Series, new: pd.Series, participant: pd.Series) -> pd.Series:
    """A column that two tables have. Each may fill the other's gaps, but they must not disagree."""
    if old.isna().all() or new.isna().all():
        return new if old.isna().all() else old
    numeric = pd.api.types.is_numeric_dtype
    if numeric(old) != numeric(new):
        raise sheet.error(
            "an earlier table has this column too, and only one has numbers in it. Rename one.", str(new.name)
        )
    for row in np.flatnonzero(old.notna() & new.notna() & (old != new))[:1]:
        problem = f"{participant.iloc[row]} has {new.iloc[row]} here, but {old.iloc[row]} in an earlier table"
        raise sheet.error(f"{problem}. Rename or remove one of the columns.", str(new.name))
    return old.fillna(new)
