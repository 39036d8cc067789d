"""A study's database as files: the main one, and the side files of SQLite that a crash or a copy leaves beside it.

The server keeps a rollback journal, so the main file alone holds every acknowledged response. Studies of format 1 may
have a write-ahead log instead. SQLite applies either to whatever file has the matching name, even to a later one, and
a copy may catch the main file in the middle of a write. So nothing is used before it is found to be whole.
"""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from urllib.parse import quote

from foreplan.data.readers import database
from foreplan.errors import InputError

WRITER_PATIENCE, READER_PATIENCE = 5, 30
"""Seconds to wait for a lock. A reader must find a gap between a busy server's commits."""

_WRITE, _READ, _ALONE = "mode=rw", "mode=ro", "immutable=1"
_WAL_FLAG = 18, 2
"""The offset and the value by which a file's header says that it has a write-ahead log."""


def uri(path: PurePath) -> str:
    """Unlike `as_uri`, it keeps a Windows share's host in the path, as SQLite demands."""
    name = path.as_posix()
    return "file://" + quote(os.fsencode(name if name.startswith("/") else f"/{name}"), safe="/:")


def is_study(path: Path) -> bool:
    """Whether the file is a study database, or an SQLite file too damaged to tell."""
    try:
        for access in (_ALONE, _READ) if _has(path, "wal") else (_ALONE,):
            with closing(_connect(path, access)) as connection:
                if connection.execute("PRAGMA application_id").fetchone()[0] == database.APPLICATION_ID:
                    return True
    except UnicodeDecodeError:  # SQLite's message quotes the damaged schema
        return True
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT
    return False


def load(path: Path) -> sqlite3.Connection:
    """The whole study at one moment, as a copy in memory of the current format. It changes no file."""
    database.upgrade(copy := _examine(path)[0])
    return copy


def open_for_writing(path: Path) -> sqlite3.Connection:
    """A connection whose transactions are explicit, and in the main file on the disk once they are committed."""
    copy, leftovers = _examine(path)
    copy.close()
    for kind in leftovers:
        _side_file(path, kind).unlink(missing_ok=True)
    connection = _connect(path, _WRITE)
    try:
        for setting in ("journal_mode = DELETE", "synchronous = EXTRA", "fullfsync = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {setting}").fetchall()
        with transaction(connection):
            database.upgrade(connection)
    except sqlite3.Error as error:
        connection.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"{path} is locked. Stop the older foreplan or other program that has it.") from error
        raise
    return connection


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """All or nothing, with no other writer in between. On leaving it, the changes are on the disk."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


def lacks_its_log(path: Path) -> bool:
    """Whether the file was last written with a write-ahead log, and has none now. That is all that can be known."""
    with closing(_connect(path, _ALONE)) as connection:
        first_format = connection.execute("PRAGMA user_version").fetchone()[0] == 1
    return first_format and not _has(path, "wal") and _expects_log(path)


def _examine(path: Path) -> tuple[sqlite3.Connection, tuple[str, ...]]:
    """A copy of the study, and the kinds of side file that it is whole without and that must not be applied to it."""
    if _has(path, "wal"):
        if _expects_log(path):
            return _with_log(path), ()
        return _whole(path, _ALONE), ("wal", "shm", "journal")
    try:
        return _whole(path, _READ), ()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_READONLY_ROLLBACK:
            return _with_journal(path)
        if not os.access(path.resolve().parent, os.W_OK) and _expects_log(path):
            return _whole(path, _ALONE), ()  # an archive: SQLite cannot make its side files, and nobody is writing
        raise


def _with_journal(path: Path) -> tuple[sqlite3.Connection, tuple[str, ...]]:
    """A journal without a writer: that of a commit that a crash cut short, or that of another copy."""
    try:
        return _whole(path, _ALONE), ("journal",)
    except sqlite3.DatabaseError:
        with tempfile.TemporaryDirectory() as folder:
            shutil.copyfile(path, copy := Path(folder, "study.db"))
            shutil.copyfile(_side_file(path, "journal"), _side_file(copy, "journal"))
            return _whole(copy, _WRITE), ()


def _with_log(path: Path) -> sqlite3.Connection:
    """A file's own log can only add to it."""
    try:
        with closing(_whole(path, _ALONE)) as alone:
            least = database.count_responses(alone)
    except (sqlite3.DatabaseError, InputError):
        return _whole(path, _READ)
    try:
        if database.count_responses(copy := _whole(path, _READ)) >= least:
            return copy
        copy.close()
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        pass
    raise InputError(
        f"{path}: {path.name}-wal beside it was copied at another time. Copy both again while the server is stopped. "
        f"If {path.name} is the later of the two, it is enough to move {path.name}-wal away."
    )


def _whole(path: Path, access: str) -> sqlite3.Connection:
    copy = sqlite3.connect(":memory:", uri=True, isolation_level=None)
    try:
        with closing(_connect(path, access)) as source:
            source.execute("BEGIN")
            source.execute("SELECT count(*) FROM sqlite_master")  # `backup` would wait for the lock forever
            source.backup(copy)
        database.require_whole_study(copy, path)
    except BaseException:
        copy.close()
        raise
    return copy


def _connect(path: Path, access: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{uri(path.resolve())}?{access}",
        timeout=WRITER_PATIENCE if access == _WRITE else READER_PATIENCE,
        uri=True,
        isolation_level=None,
        check_same_thread=False,
    )
    connection.row_factory = sqlite3.Row
    return connection


def _side_file(path: Path, kind: str) -> Path:
    return Path(f"{path.resolve()}-{kind}")


def _has(path: Path, kind: str) -> bool:
    return _side_file(path, kind).is_file() and _side_file(path, kind).stat().st_size > 0


def _expects_log(path: Path) -> bool:
    """Closing a file drops this process's locks on it, so this is never asked of a study that it may be serving."""
    offset, value = _WAL_FLAG
    with path.open("rb") as file:
        return file.read(offset + 1)[offset:] == bytes([value])
