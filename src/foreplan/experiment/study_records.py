"""Everything in a study database as tables: for paying participants, and for reading what they wrote."""

import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from foreplan.data import write_table
from foreplan.data.readers.database_log import SESSION, covariates, form_table, take_snapshot
from foreplan.folders import as_path, staged

_FILES = {"participants": "progress.csv", "answers": "answers.csv", "steps": "steps.csv", "screens": "screens.csv"}


@dataclass(frozen=True, eq=False)
class Records:
    """`participants` has a row per session: progress, consent, completion code, prize and scores.

    `answers` has every answer as it was given, and `steps` the practice too. `screens` lists all other responses, with
    their times and absences.
    """

    participants: pd.DataFrame
    answers: pd.DataFrame
    steps: pd.DataFrame
    screens: pd.DataFrame
    db: Path

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write `progress.csv`, `answers.csv`, `steps.csv` and `screens.csv`."""
        with staged(folder, tuple(_FILES.values()), overwrite, inputs=[self.db]) as scratch:
            for name, file in _FILES.items():
                write_table(getattr(self, name), scratch / file)


def records(db: str | os.PathLike[str]) -> Records:
    """The records of a study database, which the server may be writing to."""
    stored = take_snapshot(path := as_path(db))
    people, steps = stored.participants.set_index(SESSION), stored.steps
    screens = stored.forms.drop(columns=["answers", "result"])
    absences = pd.concat([steps, screens])[[*SESSION, "tab_leaves", "away", "reloaded"]].groupby(SESSION)
    played = steps[steps["practice"] == 0].groupby(SESSION).size().rename("steps_played")
    totals = pd.concat([played, absences.sum()], axis=1).reindex(people.index).astype(float).fillna(0).convert_dtypes()
    consent = screens[screens["form"] == "consent"].set_index(SESSION)["stored_at"].rename("consented_at")
    lottery = form_table(stored.forms, "lottery", "result").add_prefix("lottery_").convert_dtypes()
    scores = covariates(stored).set_index(SESSION).drop(columns="move_key")
    answers = [
        (row.participant, row.session, row.form, row.number, question, answer)
        for row in stored.forms.itertuples()
        for question, answer in (row.answers | (row.result if row.form == "consent" else {})).items()
    ]
    return Records(
        people.join([consent, totals, lottery, scores]).reset_index(),
        pd.DataFrame(answers, columns=[*SESSION, "form", "number", "question", "answer"]),
        steps,
        screens,
        path.absolute(),
    )
