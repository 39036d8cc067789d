"""The study database that `foreplan serve` writes: its schema, its version, and when it is whole.

A change to the schema, or to the order of a session's stages, needs a higher `FORMAT` and a step in `upgrade`.
`tests/experiment/format-1.sql` holds a study in the first.
"""

import errno
import json
import sqlite3
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foreplan.errors import InputError

APPLICATION_ID = int.from_bytes(b"FPLN")
FORMAT = 2
SUFFIXES = (".db", ".sqlite", ".sqlite3")

_ATTENTION = """tab_leaves INTEGER NOT NULL,
        away REAL NOT NULL,          -- seconds
        reloaded INTEGER NOT NULL,
        stored_at TEXT NOT NULL"""
SCHEMA = (
    "CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL /* JSON */)",
    """CREATE TABLE participants (
        participant TEXT NOT NULL,
        session INTEGER NOT NULL DEFAULT 1,
        id_key TEXT NOT NULL,                 -- what all spellings of the ID share
        token_hash TEXT NOT NULL,
        move_key TEXT NOT NULL,
        jump_key TEXT NOT NULL,
        seed INTEGER,                         -- shuffles the blocks; without one they come in the design's order
        points REAL NOT NULL,
        started_at TEXT NOT NULL,
        finished_at TEXT,
        completion_code TEXT,
        position INTEGER NOT NULL DEFAULT 0,  -- the current stage
        number INTEGER NOT NULL DEFAULT 0,    -- responses stored so far
        planet INTEGER,
        reloaded INTEGER NOT NULL DEFAULT 0,
        wording TEXT,                         -- JSON: that of the open form, if the study's has changed since
        last_request TEXT,                    -- its digest and its result, to answer a retry
        last_result TEXT,
        PRIMARY KEY (participant, session)
    )""",
    "CREATE INDEX spellings ON participants (id_key)",
    f"""CREATE TABLE steps (
        participant TEXT NOT NULL,
        session INTEGER NOT NULL DEFAULT 1,
        practice INTEGER NOT NULL,
        block INTEGER NOT NULL,      -- rises in the order of play
        design_block INTEGER NOT NULL,
        step INTEGER NOT NULL,
        state INTEGER NOT NULL,
        action TEXT NOT NULL,
        next_state INTEGER NOT NULL,
        reward REAL NOT NULL,
        rt REAL NOT NULL,            -- seconds
        early_keys INTEGER,          -- presses that did not count; unknown in format 1
        {_ATTENTION},
        PRIMARY KEY (participant, session, practice, block, step)
    ) WITHOUT ROWID""",
    f"""CREATE TABLE forms (
        participant TEXT NOT NULL,
        session INTEGER NOT NULL DEFAULT 1,
        number INTEGER NOT NULL,
        form TEXT NOT NULL,
        answers TEXT NOT NULL,       -- JSON
        result TEXT NOT NULL,        -- JSON
        {_ATTENTION},
        PRIMARY KEY (participant, session, form, number)
    ) WITHOUT ROWID""",
    """CREATE TRIGGER deleted_by_hand AFTER DELETE ON participants BEGIN
        DELETE FROM steps WHERE participant = old.participant AND session = old.session;
        DELETE FROM forms WHERE participant = old.participant AND session = old.session;
    END""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)

_FIRST_FORMAT_COLUMNS = {
    "participants": {"id_key": "id_key(participant)"},
    "steps": {"design_block": "block"},
    "forms": {},
}
"""By table, the columns without a default that format 1 lacks, and their values."""
_FIRST_FORMAT_SETTINGS = {"order": "fixed", "sessions": 1, "lab": False, "address": "http://127.0.0.1:8000/"}
_INVISIBLE = "\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u2060\u2066\u2067\u2068\u2069\ufeff"


def plain_id(typed: str) -> str:
    """The ID less what clings to a link that is copied out of a sentence."""
    return unicodedata.normalize("NFC", typed).strip().lstrip(_INVISIBLE).rstrip(f" .,;:!?)]>/*\"'’”»。،{_INVISIBLE}")


def id_key(typed: str) -> str:
    return plain_id(unicodedata.normalize("NFKC", typed)).casefold()


def upgrade(connection: sqlite3.Connection) -> None:
    """Bring a study of an earlier format to the current one, in which it goes on as it began."""
    if connection.execute("PRAGMA user_version").fetchone()[0] != 1:
        return
    connection.create_function("id_key", 1, id_key)
    for table in _FIRST_FORMAT_COLUMNS:
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    for statement in SCHEMA:
        connection.execute(statement)
    for table, added in _FIRST_FORMAT_COLUMNS.items():
        shared = "SELECT name FROM pragma_table_info(?) INTERSECT SELECT name FROM pragma_table_info(?)"
        columns = {name: name for (name,) in connection.execute(shared, [table, f"old_{table}"])} | added
        values = ", ".join(columns.values())
        connection.execute(f"INSERT INTO {table} ({', '.join(columns)}) SELECT {values} FROM old_{table}")
        connection.execute(f"DROP TABLE old_{table}")
    write_settings(connection, _FIRST_FORMAT_SETTINGS)


def write_settings(connection: sqlite3.Connection, settings: Mapping[str, Any]) -> None:
    rows = [(name, json.dumps(value)) for name, value in settings.items()]
    connection.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)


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
    same_session = "AND session = person.session" if version > 1 else ""
    stored = f"(SELECT count(*) FROM {{}} WHERE participant = person.participant {same_session})"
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
