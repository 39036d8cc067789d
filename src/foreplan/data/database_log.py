"""The reader of study databases, also while the server is writing to them."""

import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from foreplan.data import database, database_files, limits
from foreplan.data.questionnaires import score_bis15, score_debriefing, score_holt_laury
from foreplan.data.readers.recording import ATTENTION, Recording, checked_table
from foreplan.data.study import some_of
from foreplan.errors import InputError
from foreplan.tasks import built_in_task

_PUBLIC = "participant, started_at, finished_at, completion_code, points, move_key, jump_key"


class Snapshot(NamedTuple):
    """The database at one moment. `forms` has `answers` and `result` as dictionaries."""

    settings: dict[str, Any]
    participants: pd.DataFrame
    steps: pd.DataFrame
    forms: pd.DataFrame


def recognises(path: Path, named: bool) -> bool:
    return (named or path.suffix.lower() in database.SUFFIXES) and database_files.is_study(path)


def read(path: Path) -> Recording:
    """The main blocks as trials, with the questionnaires' scores as further columns."""
    try:
        return _recording(path, take_snapshot(path))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:  # SQLite has no checksums
        raise InputError(f"{path}: it is damaged, or was changed by another program ({error!r}).") from error


def _recording(path: Path, stored: Snapshot) -> Recording:
    task = built_in_task(stored.settings["task"])
    steps = stored.steps[stored.steps["practice"] == 0]
    design = pd.DataFrame(stored.settings["design"]).drop(columns="start")
    trials = (
        steps.drop(columns=["practice", "stored_at"])
        .assign(rt=steps["rt"].mask(steps["reloaded"] == 1))  # they may have seen the step before the clock started
        .merge(design, how="left", on="block")
        .merge(covariates(stored), how="left", on="participant")
    )
    content = hashlib.sha256(pd.util.hash_pandas_object(trials, index=False).to_numpy().tobytes())
    people = stored.participants.set_index("participant")
    playing = people.index.isin(steps["participant"])
    doubts = {
        "have not finished": people.index[playing & people["finished_at"].isna()],
        "did not pass the comprehension check": trials["participant"][trials["quiz_passed"] == 0].unique(),
    }
    notes = [
        f"{path}: {len(who)} of its participants {what}: {some_of(who)}." for what, who in doubts.items() if len(who)
    ]
    if people["finished_at"].isna().any() and database_files.lacks_its_log(path):
        notes.append(
            f"{path}: if it was copied from a running or killed server, {path.name}-wal holds its last responses. "
            "Copy that file too."
        )
    return Recording(task, checked_table(path, trials, task, content.hexdigest()), list(people.index[~playing]), notes)


def take_snapshot(path: Path) -> Snapshot:
    with database.blaming(path), closing(database_files.load(path)) as connection:
        settings = database.read_settings(connection)
        if missing := {"task", "design", "bis15_key"} - settings.keys():
            raise InputError(f"{path}: its setting {min(missing)} is missing.")
        limits.require_within(
            connection.execute("SELECT count(*) FROM steps").fetchone()[0], limits.ROWS, "steps", path
        )
        participants = _frame(connection, f"SELECT {_PUBLIC} FROM participants ORDER BY participant")
        steps = _frame(connection, "SELECT * FROM steps ORDER BY participant, practice DESC, block, step")
        forms = _frame(connection, "SELECT * FROM forms ORDER BY participant, number")
        forms = forms.assign(answers=forms["answers"].map(json.loads), result=forms["result"].map(json.loads))
    return Snapshot(settings, participants, steps, forms)


def form_table(stored: Snapshot, form: str, part: str = "answers") -> pd.DataFrame:
    """Each participant's last answers to a form, or its result, indexed by participant."""
    rows = stored.forms[stored.forms["form"] == form].drop_duplicates("participant", keep="last")
    return pd.DataFrame(rows[part].tolist(), index=pd.Index(rows["participant"]))


def covariates(stored: Snapshot) -> pd.DataFrame:
    """A row per participant: the keys, the comprehension check, and the questionnaires that anyone has answered."""
    people = stored.participants.set_index("participant")
    quiz = form_table(stored, "quiz", "result").reindex(columns=["attempt", "passed"]).astype(float)
    scores = [people[["move_key"]], quiz.set_axis(["quiz_attempts", "quiz_passed"], axis=1)]
    if len(debriefing := form_table(stored, "debriefing")):
        scores.append(score_debriefing(debriefing.join(people[["move_key", "jump_key"]].add_prefix("correct_"))))
    if len(lottery := form_table(stored, "lottery")):
        scores.append(score_holt_laury(lottery))
    if len(bis15 := form_table(stored, "bis15")):
        scores.append(score_bis15(bis15, stored.settings["bis15_key"]))
    joined = pd.concat(scores, axis=1).rename_axis("participant")
    return joined.drop(columns=joined.filter(like="_unscored").columns).reset_index()


def is_reserved(name: str) -> bool:
    """Whether the reader gives the trial table a column of this name, so that a design cannot have one."""
    exact = (*ATTENTION, "practice", "stored_at", "move_key", "holt_laury", "risk_attitude", "safe_choices")
    return name in exact or name.startswith(("quiz_", "debrief_", "reported_", "right_", "bis15_"))


def _frame(connection: sqlite3.Connection, query: str) -> pd.DataFrame:
    cursor = connection.execute(query)
    frame = pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])
    return frame.astype({"participant": "str"})
