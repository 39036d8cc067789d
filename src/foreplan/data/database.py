"""The study database that `foreplan serve` writes: its schema, its version, and when it is whole.

A change to the schema, or to the order of a session's stages, needs a higher `FORMAT`. Every earlier format must stay
readable; `tests/experiment/format-1.sql` holds a study in the first.
"""

import errno
import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foreplan.errors import InputError

APPLICATION_ID = int.from_bytes(b"FPLN")
FORMAT = 1
SUFFIXES = (".db", ".sqlite", ".sqlite3")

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


def read_settings(connection: sqlite3.Connection) -> dict[str, Any]:
    """The study's settings, and none if the database holds nothing yet."""
    if _is_blank(connection):
        return {}
    return {name: json.loads(str(value)) for name, value in connection.execute("SELECT name, value FROM settings")}


def count_responses(connection: sqlite3.Connection) -> int:
    return 0 if _is_blank(connection) else connection.execute("SELECT total(number) FROM participants").fetchone()[0]


def require_whole_study(connection: sqlite3.Connection, path: Path) -> None:
    """Refuse another program's file, a later format, and a study that lacks some of the responses that it counted."""
    if _is_blank(connection):
        return
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path}: not a foreplan study database.")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise InputError(f"{path}: it has format {version}, and this foreplan reads up to {FORMAT}. Upgrade foreplan.")
    advice = "If it was copied from a running study, copy it again, best with `foreplan backup`"
    if connection.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
        raise sqlite3.DatabaseError(f"it is damaged. {advice}")
    stored = "(SELECT count(*) FROM {} WHERE participant = person.participant)"
    query = f"SELECT participant FROM participants AS person WHERE number NOT IN (0, {stored} + {stored})"
    if row := connection.execute(query.format("steps", "forms")).fetchone():
        raise sqlite3.DatabaseError(f"the responses of {row[0]} are not those that the server stored. {advice}")


def _is_blank(connection: sqlite3.Connection) -> bool:
    return not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]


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
