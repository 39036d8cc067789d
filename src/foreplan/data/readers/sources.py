"""Read every file that holds data into one table, and remember where each row came from."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from foreplan.data import limits
from foreplan.data.readers import browser, matlab
from foreplan.data.readers.discovery import Candidate, find_candidates, origin
from foreplan.data.readers.space_log import Played, played_steps, trial_rows
from foreplan.data.study import some_of
from foreplan.data.tables.cells import as_text, name_as_text
from foreplan.data.tables.conventions import Conventions
from foreplan.data.tables.identity import common_spellings
from foreplan.data.tables.sheets import WRITTEN_TABLE
from foreplan.data.tables.trials import ROW, TrialTable, known_columns, read_table
from foreplan.errors import InputError
from foreplan.tasks import Task

FILE = "\0file"
"""A working column: the index into `Sources.paths`."""


@dataclass
class Sources:
    """`trials` is as in `TrialTable`, unsorted. `rowless` has each file without rows, its owner and its damage."""

    task: Task | None = None
    trials: pd.DataFrame | None = None
    paths: list[Path | None] = field(default_factory=list)
    rowless: list[tuple[Path, str, str | None]] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)
    unnamed: set[str] = field(default_factory=set)


def from_frame(frame: pd.DataFrame, task: Task | None, conventions: Conventions) -> Sources:
    table = read_table(frame, task, conventions)
    return Sources(table.task, table.trials.assign(**{FILE: 0}), [None], unnamed=set(table.unnamed))


def from_paths(roots: Sequence[Path], task: Task | None, conventions: Conventions) -> Sources:
    candidates, others = find_candidates(roots, task)
    sources = Sources(passed_over=others)
    for file in [file for file in candidates if matlab.is_scratch_name(file.path.name) and [file.path] != list(roots)]:
        candidates.remove(file)
        sources.passed_over.append(file.path)
        sources.notes.append(f"{file.path} was not used, being a scratch file. To use it, name it by its owner's ID.")
    logs = [(file, log) for file in candidates if file.is_log and (log := _read_log(file, task, sources))]
    tables = []
    for file in _without_outputs([file for file in candidates if not file.is_log], logs, sources):
        try:
            if table := _read_table(file, task, conventions, sources):
                tables.append((file, table))
        except InputError as error:
            if file.named and len(roots) == 1:
                raise
            sources.rowless.append((file.path, file.path.stem, str(error)))
    if not logs and not tables:
        return sources

    examples = {log.task.name: (file.path, log.task) for file, log in logs}
    examples |= {table.task.name: (file.path, table.task) for file, table in tables}
    if task is None and len(examples) > 1:
        found = " and ".join(f"{name} ({path})" for name, (path, _) in examples.items())
        raise InputError(f"These are data of different tasks: {found}. Choose one with --task (Python: task=).")
    sources.task = task or next(iter(examples.values()))[1]
    frames = [_log_rows(sources.task, logs, sources)] if logs else []
    _spell_alike([*frames, *(table.trials for _, table in tables)], sources)
    _add_tables(frames, tables, sources)
    sources.trials = _stack(sources.task, frames)
    return sources


def _participant_of(path: Path) -> str:
    reader = matlab if path.suffix.lower() == ".mat" else browser
    name = reader.participant_of(Path(os.path.abspath(path)))
    return name_as_text(name) or path.stem


def _read_log(file: Candidate, task: Task | None, sources: Sources) -> Played | None:
    """The log's rows. If it has none, `sources` records why."""
    path = file.path
    reader = matlab if path.suffix.lower() == ".mat" else browser
    try:
        content = limits.read_bytes(path, limits.LOG_BYTES)
        log = reader.parse(path, content)
        if log is None or (task is not None and log.task.column_names != task.column_names):
            sources.passed_over.append(path)
            return None
        played = played_steps(log)
    except InputError as error:
        unlike_a_log = reader is matlab and not file.named and matlab.participant_of(path) == path.stem
        if unlike_a_log and isinstance(error, limits.TooLargeError):
            sources.passed_over.append(path)
        else:
            sources.rowless.append((path, _participant_of(path), f"{path}: {str(error).removeprefix(f'{path}: ')}"))
        return None
    sources.inputs[str(path)] = hashlib.sha256(content).hexdigest()
    if not len(played.columns["step"]):
        sources.rowless.append((path, _participant_of(path), None))
        return None
    return played


def _read_table(file: Candidate, task: Task | None, conventions: Conventions, sources: Sources) -> TrialTable | None:
    """The rows of a trial table or a recording. If there are none, `sources` records why."""
    if file.reader is None:
        return read_table(file.path, task, conventions)
    recording = file.reader(file.path)
    if task and recording.task and recording.task.column_names != task.column_names:
        sources.passed_over.append(file.path)
        return None
    if recording.table is None and file.named and not recording.idle and not recording.damaged:
        raise InputError(f"{file.path}: nobody has started yet.")
    sources.rowless += [(file.path, participant, None) for participant in recording.idle]
    sources.rowless += [(file.path, participant, damage) for participant, damage in recording.damaged]
    sources.notes += recording.notes
    return recording.table


def _log_rows(task: Task, logs: Sequence[tuple[Candidate, Played]], sources: Sources) -> pd.DataFrame:
    sources.paths += [file.path for file, _ in logs]
    file_of = np.repeat(np.arange(len(logs)), [len(log.columns["step"]) for _, log in logs])
    participants = pd.array([_participant_of(file.path) for file, _ in logs], dtype="str").take(file_of)
    return trial_rows(task, [log for _, log in logs]).assign(participant=participants, **{FILE: file_of, ROW: 0})


def _spell_alike(frames: Sequence[pd.DataFrame], sources: Sources) -> None:
    """Give one spelling to an ID, group or session that has lost its zeros or changed its case in some file."""
    for column in ("participant", "group", "session"):
        having, files = [frame for frame in frames if column in frame], []
        for frame in having:
            names = frame[column].dropna()
            files += list(names.groupby(frame[FILE]).unique()) if FILE in frame else [names.unique()]
        if not (spelling := common_spellings(files)):
            continue
        for frame in having:
            frame[column] = frame[column].map(spelling).fillna(frame[column]).astype("str")
        if column == "participant":
            sources.rowless = [(path, spelling.get(name, name), damage) for path, name, damage in sources.rowless]
        pairs = some_of(f"{name} is {best}" for name, best in sorted(spelling.items()))
        sources.notes.append(f"The files spell a {column} in several ways: {pairs}.")


def _without_outputs(
    tables: Sequence[Candidate], logs: Sequence[tuple[Candidate, Played]], sources: Sources
) -> list[Candidate]:
    """Leave out simulations and fits where the same folder holds something closer to the lab's own records."""
    origins = {file: origin(file.path) for file in tables}
    closest = {file.root: 0 for file, _ in logs}
    outputs = {file.path.parent for file in tables if origins[file]}
    for file in tables:
        if not file.named and file.path.name == WRITTEN_TABLE and outputs.intersection(file.path.parent.parents):
            origins[file] = 3  # further output inside an output folder
        closest[file.root] = min(origins[file], closest.get(file.root, origins[file]))
    for file in tables:
        if origins[file] > closest[file.root]:
            _pass_over_table(file, "foreplan wrote it", sources)
    return [file for file in tables if origins[file] == closest[file.root]]


def _add_tables(frames: list[pd.DataFrame], tables: Sequence[tuple[Candidate, TrialTable]], sources: Sources) -> None:
    """Add each table's rows, except those of a `trials.csv` that only repeats what has been read already."""

    def may_repeat(file: Candidate) -> bool:
        return not file.named and file.path.name == WRITTEN_TABLE

    def precedence(item: tuple[Candidate, TrialTable]) -> tuple[bool, int, int]:
        return may_repeat(item[0]), len(item[0].path.parts), -len(item[1].trials)

    seen: defaultdict[str, set[int]] = defaultdict(set)
    watched = {person for file, table in tables if may_repeat(file) for person in table.trials["participant"].unique()}
    for frame in frames:
        seen.update(_steps_by_person(frame, watched))
    for file, table in sorted(tables, key=precedence):
        steps = _steps_by_person(table.trials, watched if len(tables) + len(frames) > 1 else set())
        known = [person for person in steps if person in seen]
        if may_repeat(file) and known and all(steps[person] <= seen[person] for person in known):
            _pass_over_table(file, "it repeats other files' trials", sources)
            continue
        for person, hashes in steps.items():
            seen[person] |= hashes
        frames.append(table.trials.assign(**{FILE: len(sources.paths)}))
        sources.paths.append(file.path)
        sources.unnamed.update(table.unnamed)
        sources.inputs[str(file.path)] = str(table.sha256)


def _steps_by_person(trials: pd.DataFrame, people: set[str]) -> dict[str, set[int]]:
    """A hash of each step, for those of `people` who are in the table."""
    if not people:
        return {}
    hashes = pd.util.hash_pandas_object(trials[["block", "step", "state", "action"]], index=False).to_numpy()
    rows = trials.groupby("participant").indices
    return {person: set(hashes[places].tolist()) for person, places in rows.items() if person in people}


def _pass_over_table(file: Candidate, reason: str, sources: Sources) -> None:
    sources.passed_over.append(file.path)
    sources.notes.append(f"{file.path} was not used, because {reason}. To use it, give it as the path.")


def _stack(task: Task, frames: list[pd.DataFrame]) -> pd.DataFrame:
    """One table. A predictor that is text in any file is text in all."""
    trials = pd.concat(frames, ignore_index=True)
    for name in trials.columns.difference(known_columns(task)):
        if trials[name].dtype == object:
            trials[name] = trials[name].map(as_text, na_action="ignore").astype("str")
    return trials
