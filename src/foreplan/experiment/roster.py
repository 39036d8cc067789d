"""Who is who in a study: finding a session by its ID, whose it is, and adding or erasing one."""

import hashlib
import hmac
import re
import sqlite3
from datetime import UTC, datetime
from http import HTTPStatus
from typing import NamedTuple

from foreplan.data.readers.database import id_key, plain_id
from foreplan.experiment.protocol import Row

_ID = re.compile(r"[^\W_][\w.@-]{0,63}")


class Caller(NamedTuple):
    """The ID as the link spells it, and the secret of the browser."""

    participant: str
    session: int
    token: str


class RefusedError(Exception):
    """A request that changes nothing. `problem` is a word that the page acts on."""

    def __init__(self, status: HTTPStatus, problem: str) -> None:
        super().__init__(problem)
        self.status, self.problem = status, problem


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Roster:
    """A `person` is a row of the table `participants`: one participant in one session."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def spelling(self, typed: str) -> str:
        """The ID as the study has it. In format 1, several spellings of one may each have started a session."""
        query = "SELECT participant FROM participants WHERE id_key = ? ORDER BY participant != ?, started_at"
        row = self._execute(query, [id_key(typed), typed.strip()]).fetchone()
        return row[0] if row else plain_id(typed)

    def find(self, typed: str, session: int) -> Row | None:
        query = "SELECT * FROM participants WHERE participant = ? AND session = ?"
        row = self._execute(query, [self.spelling(typed), session]).fetchone()
        return row and dict(row)

    def admit(self, caller: Caller) -> Row | None:
        """The caller's session, or None if it has not begun. It is nobody's until the instructions have been read."""
        person = self.find(caller.participant, caller.session)
        if person is None and not _ID.fullmatch(plain_id(caller.participant)):
            raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, "bad_id")
        if person and person["position"] and not hmac.compare_digest(person["token_hash"], digest(caller.token)):
            raise RefusedError(HTTPStatus.FORBIDDEN, "taken")
        return person

    def enrol(self, caller: Caller, keys: list[str], **values: object) -> Row:
        """A participant keeps their keys over sessions, and a new one gets the assignment that fewer have."""
        participant = self.spelling(caller.participant)
        known = self._execute("SELECT move_key, jump_key FROM participants WHERE participant = ?", [participant])
        users = "SELECT count(DISTINCT participant) FROM participants WHERE number AND move_key = ?"
        first, second = (self._execute(users, [key]).fetchone()[0] for key in keys)
        if not (assigned := known.fetchone()):
            self.erase(participant)  # what is left of someone whose row was deleted by hand
        move_key, jump_key = assigned or keys[:: -1 if first > second else 1]
        values |= {"id_key": id_key(participant), "token_hash": digest(caller.token), "started_at": now()}
        person = {"participant": participant, "session": caller.session}
        self.insert("participants", person, move_key=move_key, jump_key=jump_key, **values)
        return self.find(participant, caller.session) or person

    def erase(self, participant: str) -> bool:
        """Whether there was anything of this participant."""
        tables = ("steps", "forms", "participants")
        return any([self._execute(f"DELETE FROM {t} WHERE participant = ?", [participant]).rowcount for t in tables])

    def insert(self, table: str, person: Row, **values: object) -> None:
        values |= {name: person[name] for name in ("participant", "session")}
        marks = ", ".join(f":{name}" for name in values)
        self._execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", values)

    def update(self, person: Row, **changes: object) -> None:
        person |= changes
        columns = ", ".join(f"{name} = :{name}" for name in changes)
        self._execute(
            f"UPDATE participants SET {columns} WHERE participant = :participant AND session = :session", person
        )
