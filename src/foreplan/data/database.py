"""The study database that `foreplan serve` writes: its schema, its version, and how it is opened.

A change to the schema, or to the order of a session's stages, needs a higher `FORMAT`. Every earlier format must stay
readable; `tests/experiment/format-1.sql` holds a study in the first.
"""

import errno
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from foreplan.errors import InputError

APPLICATION_ID = int.from_bytes(b"FPLN")
FORMAT = 1
SUFFIXES = (".db", ".sqlite", ".sqlite3")
BUSY_SECONDS = 5

_ATTENTION = """tab_leaves INTEGER NOT NULL,
        away REAL NOT NULL,          -- seconds
        reloaded INTEGER NOT NULL,
        stored_at TEXT NOT NULL"""
SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL /* JSON */)",
    """CREATE TABLE participants (
        participant TEXT PRIMARY KEY,
        token_hash TEXT NOT NULL,
        move_key TEXT NOT NULL,
        jump_key TEXT NOT NULL,
        points REAL NOT NULL,
        started_at TEXT NOT NULL,
        finished_at TEXT,
        completion_code TEXT,
        position INTEGER NOT NULL DEFAULT 0,  -- the current stage
        number INTEGER NOT NULL DEFAULT 0,    -- responses stored so far
        planet INTEGER,
        reloaded INTEGER NOT NULL DEFAULT 0,
        last_request TEXT,                    -- its digest and its result, to answer a retry
        last_result TEXT
    )""",
    f"""CREATE TABLE steps (
        participant TEXT NOT NULL REFERENCES participants ON DELETE CASCADE,
        practice INTEGER NOT NULL,
        block INTEGER NOT NULL,
        step INTEGER NOT NULL,
        state INTEGER NOT NULL,
        action TEXT NOT NULL,
        next_state INTEGER NOT NULL,
        reward REAL NOT NULL,
        rt REAL NOT NULL,            -- seconds
        {_ATTENTION},
        PRIMARY KEY (participant, practice, block, step)
    ) WITHOUT ROWID""",
    f"""CREATE TABLE forms (
        participant TEXT NOT NULL REFERENCES participants ON DELETE CASCADE,
        number INTEGER NOT NULL,
        form TEXT NOT NULL,
        answers TEXT NOT NULL,       -- JSON
        result TEXT NOT NULL,        -- JSON
        {_ATTENTION},
        PRIMARY KEY (participant, form, number)
    ) WITHOUT ROWID""",
)


def connect(path: Path, mode: str = "rw") -> sqlite3.Connection:
    """A connection in which transactions are explicit. It never creates the file."""
    query = f"mode={mode}"
    if mode == "ro" and not os.path.exists(f"{path.resolve()}-wal") and not os.access(path.resolve().parent, os.W_OK):
        query = "immutable=1"  # an archive: SQLite could not make its side files there, and nobody is writing
    uri = f"{path.resolve().as_uri()}?{query}"
    connection = sqlite3.connect(uri, timeout=BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    return connection


def is_study(path: Path) -> bool:
    """Whether the file is a study database, or an SQLite file too damaged to tell."""
    try:
        with closing(connect(path, "ro")) as connection:
            return bool(connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)
    except UnicodeDecodeError:  # SQLite's message quotes the damaged schema
        return True
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT


def read_settings(connection: sqlite3.Connection, path: Path) -> dict[str, Any]:
    """The study's settings, after checking that this release can read its format."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path}: not a foreplan study database.")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise InputError(f"{path}: it has format {version}, and this foreplan reads up to {FORMAT}. Upgrade foreplan.")
    return {name: json.loads(str(value)) for name, value in connection.execute("SELECT name, value FROM settings")}


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Report a database that cannot be used as bad input."""
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    try:
        yield
    except (sqlite3.Error, json.JSONDecodeError, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise OSError(errno.ENOSPC, str(error), str(path)) from error
        raise InputError(f"{path}: cannot be used as a study database ({error}).") from error
