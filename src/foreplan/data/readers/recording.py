"""What the readers of foreplan's own experiment share: many participants in one file, and the marks of inattention."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from foreplan.data.study import some_of
from foreplan.data.tables.conventions import Conventions
from foreplan.data.tables.trials import ROW, TrialTable, read_table
from foreplan.errors import InputError
from foreplan.tasks import Task

ATTENTION = ("tab_leaves", "away", "reloaded")
"""Per step: how often the participant left the page, for how many seconds, and whether it was loaded anew."""
FAILED_QUIZ = "did not pass the comprehension check"


class Recording(NamedTuple):
    """`table` is None if nobody has made a choice, and `task` if nothing is readable.

    `idle` are those who started, but have made none. `damaged` has a participant and a message for each part of
    the file that could not be read.
    """

    task: Task | None
    table: TrialTable | None
    idle: Sequence[str] = ()
    notes: Sequence[str] = ()
    damaged: Sequence[tuple[str, str]] = ()


def notes_on(path: Path, doubts: Mapping[str, Collection[str]]) -> list[str]:
    """A sentence for each doubt that applies to any of the file's participants."""
    return [
        f"{path}: {len(who)} of its participants {what}: {some_of(who)}." for what, who in doubts.items() if len(who)
    ]


def checked_table(path: Path, trials: pd.DataFrame, task: Task, sha256: str) -> TrialTable | None:
    """The trials, after the checks that a user's table gets."""
    if trials.empty:
        return None
    try:
        table = read_table(trials.rename(columns={"rt": "rt_s"}), task, Conventions())
    except InputError as error:
        raise InputError(f"{path}: among its steps{str(error).removeprefix('The trial table')}") from error
    return TrialTable(task, table.trials.drop(columns="rt_s", errors="ignore").assign(**{ROW: 0}), sha256)
