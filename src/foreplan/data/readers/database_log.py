"""The reader of study databases, also while the server is writing to them."""

import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from foreplan.data import limits
from foreplan.data.questionnaires import score_bis15, score_debriefing, score_holt_laury
from foreplan.data.readers import database, database_files
from foreplan.data.readers.recording import ATTENTION, FAILED_QUIZ, Recording, checked_table, notes_on
from foreplan.errors import InputError
from foreplan.tasks import built_in_task

SESSION = ["participant", "session"]
_PUBLIC = "participant, session, started_at, finished_at, completion_code, points, move_key, jump_key"


class Snapshot(NamedTuple):
    """The database at one moment. `participants` has a row per session.

    `forms` has `answers` and `result` as dictionaries. `deleted` are those who have steps left, but no row.
    """

    settings: dict[str, Any]
    participants: pd.DataFrame
    steps: pd.DataFrame
    forms: pd.DataFrame
    deleted: list[str]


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
    steps, people = stored.steps[stored.steps["practice"] == 0], stored.participants
    design = pd.DataFrame(stored.settings["design"]).drop(columns="start").rename(columns={"block": "design_block"})
    # They saw the step before its clock started, or had to wait until their keys counted again.
    untimed = (steps["reloaded"] == 1) | (steps["early_keys"].astype(float) > 0)
    trials = (
        steps.drop(columns=["practice", "stored_at", "early_keys"])
        .assign(rt=steps["rt"].mask(untimed))
        .merge(design, how="left", on="design_block")
        .merge(covariates(stored), how="left", on=SESSION)
    )
    unfinished = people[people["finished_at"].isna()].merge(steps[SESSION].drop_duplicates())
    doubts = {
        "have not finished": unfinished["participant"].unique(),
        FAILED_QUIZ: trials["participant"][trials["quiz_passed"] == 0].unique(),
        "were deleted by hand and are left out, but only `foreplan withdraw` erases their steps": stored.deleted,
    }
    notes = notes_on(path, doubts)
    if people["finished_at"].isna().any() and database_files.lacks_its_log(path):
        notes.append(
            f"{path}: if it was copied from a running or killed server, {path.name}-wal holds its last responses. "
            "Copy that file too."
        )
    needless = {"session": (steps["session"] == 1).all(), "design_block": stored.settings["order"] == "fixed"}
    trials = trials.drop(columns=[name for name, constant in needless.items() if constant])
    content = hashlib.sha256(pd.util.hash_pandas_object(trials, index=False).to_numpy().tobytes())
    idle = sorted(set(people["participant"]) - set(steps["participant"]))
    return Recording(task, checked_table(path, trials, task, content.hexdigest()), idle, notes)


def take_snapshot(path: Path) -> Snapshot:
    with database.blaming(path), closing(database_files.load(path)) as connection:
        settings = database.read_settings(connection)
        if missing := {"task", "design", "bis15_key", "order"} - settings.keys():
            raise InputError(f"{path}: its setting {min(missing)} is missing.")
        limits.require_within(
            connection.execute("SELECT count(*) FROM steps").fetchone()[0], limits.ROWS, "steps", path
        )
        people = _frame(connection, f"SELECT {_PUBLIC} FROM participants ORDER BY participant, session")
        steps = _frame(connection, "SELECT * FROM steps ORDER BY participant, session, practice DESC, block, step")
        forms = _frame(connection, "SELECT * FROM forms ORDER BY participant, session, number")
        forms = forms.assign(answers=forms["answers"].map(json.loads), result=forms["result"].map(json.loads))
    deleted = sorted(set(steps["participant"]) - set(people["participant"]))
    return Snapshot(settings, people, steps.merge(people[SESSION]), forms.merge(people[SESSION]), deleted)


def form_table(forms: pd.DataFrame, form: str, part: str = "answers") -> pd.DataFrame:
    """The last answers to a form, or its result, indexed by participant and session."""
    rows = forms[forms["form"] == form].drop_duplicates(SESSION, keep="last")
    return pd.DataFrame(rows[part].tolist(), index=pd.MultiIndex.from_frame(rows[SESSION]))


def covariates(stored: Snapshot) -> pd.DataFrame:
    """A row per session: the keys, the comprehension check, and the questionnaires that anyone has answered."""
    sessions = sorted({1, *stored.participants["session"]})
    return pd.concat([_scores(stored, session).assign(session=session) for session in sessions], ignore_index=True)


def _scores(stored: Snapshot, session: int) -> pd.DataFrame:
    def table(form: str, part: str = "answers") -> pd.DataFrame:
        return form_table(stored.forms[stored.forms["session"] == session], form, part).droplevel("session")

    people = stored.participants[stored.participants["session"] == session].set_index("participant")
    quiz = table("quiz", "result").reindex(columns=["attempt", "passed"]).astype(float)
    scores = [people[["move_key"]], quiz.set_axis(["quiz_attempts", "quiz_passed"], axis=1)]
    if len(debriefing := table("debriefing")):
        scores.append(score_debriefing(debriefing.join(people[["move_key", "jump_key"]].add_prefix("correct_"))))
    if len(lottery := table("lottery")):
        scores.append(score_holt_laury(lottery))
    if len(bis15 := table("bis15")):
        scores.append(score_bis15(bis15, stored.settings["bis15_key"]))
    joined = pd.concat(scores, axis=1).rename_axis("participant")
    return joined.drop(columns=joined.filter(like="_unscored").columns).reset_index()


def is_reserved(name: str) -> bool:
    """Whether the reader gives the trial table a column of this name, so that a design cannot have one."""
    exact: tuple[str, ...] = (*ATTENTION, "practice", "stored_at", "design_block", "move_key")
    exact += ("holt_laury", "risk_attitude", "safe_choices")
    return name in exact or name.startswith(("quiz_", "debrief_", "reported_", "right_", "bis15_"))


def _frame(connection: sqlite3.Connection, query: str) -> pd.DataFrame:
    cursor = connection.execute(query)
    frame = pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])
    return frame.astype({"participant": "str", "session": "int64"})
