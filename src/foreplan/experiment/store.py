"""Create a study database, or open one for writing."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from foreplan.data import database
from foreplan.errors import InputError
from foreplan.experiment.protocol import FIXED, Protocol


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """All or nothing, with no other writer in between. On leaving it, the changes are on the disk."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


def stored_settings(path: Path) -> dict[str, Any]:
    """The settings of the study in the file, and none if there is no file yet or it holds nothing."""
    if not path.exists():
        return {}
    with database.blaming(path), closing(database.connect(path, "ro")) as connection:
        return _settings(connection, path)


def open_study(path: Path, protocol: Protocol) -> sqlite3.Connection:
    """Start the study in the file, or go on with it. Refuses one that was started with other `FIXED` settings."""
    if not path.exists():
        try:
            os.close(os.open(path, os.O_CREAT, 0o600))
        except OSError as error:
            raise InputError(f"{path}: cannot be created ({error.strerror}).") from error
    with database.blaming(path):
        connection = database.connect(path)
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA fullfsync = ON")
            with transaction(connection):
                _write_settings(connection, path, protocol)
        except BaseException:
            connection.close()
            raise
    return connection


def _settings(connection: sqlite3.Connection, path: Path) -> dict[str, Any]:
    blank = connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] == 0
    return {} if blank else database.read_settings(connection, path)


def _write_settings(connection: sqlite3.Connection, path: Path, protocol: Protocol) -> None:
    settings = protocol.settings
    if stored := _settings(connection, path):
        for name, words in FIXED.items():
            if stored[name] != settings[name]:
                raise InputError(
                    f"{path} holds a study with a different {words}. Leave the option out to go on with that study, "
                    "or give a new --db (Python: db=) to start another."
                )
    else:
        for statement in database.SCHEMA:
            connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {database.APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {database.FORMAT}")
    rows = [(name, json.dumps(value)) for name, value in settings.items()]
    connection.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)
