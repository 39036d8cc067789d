"""Create a study database, open one for writing, or copy one."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from foreplan.data.readers import database, database_files
from foreplan.errors import InputError
from foreplan.experiment.forms import FORMS
from foreplan.experiment.protocol import FIXED, Protocol
from foreplan.experiment.schedule import Schedule
from foreplan.folders import as_path


def stored_settings(path: Path) -> dict[str, Any]:
    """The settings of the study in the file, and none if there is no file yet or it holds nothing."""
    if not path.exists():
        return {}
    with database.blaming(path), closing(database_files.load(path)) as connection:
        return database.read_settings(connection)


def open_study(path: Path, protocol: Protocol) -> sqlite3.Connection:
    """Start the study in the file, or go on with it. Refuses one that was started with other `FIXED` settings."""
    if not path.exists():
        _create_private(path)
    with database.blaming(path):
        connection = database_files.open_for_writing(path)
        try:
            with database_files.transaction(connection):
                _write_settings(connection, path, protocol)
        except BaseException:
            connection.close()
            raise
    return connection


@contextmanager
def changing(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection for changing a study that has started, and that a server may be running."""
    with database.blaming(path), closing(database_files.open_for_writing(path)) as connection:
        if not database.read_settings(connection):
            raise InputError(f"{path}: not a foreplan study database.")
        yield connection


def backup(db: str | os.PathLike[str], to: str | os.PathLike[str]) -> None:
    """Copy a study, also a running one, into the new file `to`, which only its owner can read."""
    path, target = as_path(db), as_path(to)
    with database.blaming(path), closing(database_files.load(path)) as copy:
        _create_private(target)
        try:
            with database.blaming(target):
                copy.execute("PRAGMA synchronous = FULL")
                copy.execute("VACUUM INTO ?", [database_files.uri(target.resolve())])
        except BaseException:
            target.unlink()
            raise


def _create_private(path: Path) -> None:
    try:
        path.touch(0o600, exist_ok=False)
    except OSError as error:
        raise InputError(f"{path}: cannot be created ({error.strerror}).") from error


def _write_settings(connection: sqlite3.Connection, path: Path, protocol: Protocol) -> None:
    settings = protocol.settings
    if stored := database.read_settings(connection):
        for name, words in FIXED.items():
            if stored[name] != settings[name]:
                raise InputError(
                    f"{path} holds a study with a different {words}. Leave the option out to go on with that study, "
                    "or give a new --db (Python: db=) to start another."
                )
        if settings["sessions"] < stored["sessions"]:
            raise InputError(f"{path} holds a study with {stored['sessions']} sessions. Their number can only grow.")
        if stored["wording"] != settings["wording"]:
            _keep_open_forms(connection, Schedule(protocol), stored["wording"])
    else:
        for statement in database.SCHEMA:
            connection.execute(statement)
    database.write_settings(connection, settings)


def _keep_open_forms(connection: sqlite3.Connection, schedule: Schedule, wording: dict[str, Any]) -> None:
    """Whoever has a form before them answers it, and is paid, as it was worded."""
    for (position,) in connection.execute("SELECT DISTINCT position FROM participants").fetchall():
        if schedule.stage(position).name in FORMS:
            update = "UPDATE participants SET wording = ? WHERE position = ? AND wording IS NULL"
            connection.execute(update, [json.dumps(wording), position])
