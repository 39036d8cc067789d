"""Participants' sessions: who may act, what each is to see, and storing every response exactly once."""

import hashlib
import hmac
import json
import re
import sqlite3
import unicodedata
from collections.abc import Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from random import Random, SystemRandom
from typing import Any
from urllib.parse import quote

from foreplan.experiment import forms
from foreplan.experiment.protocol import Protocol, Row
from foreplan.experiment.schedule import Stage, make_schedule
from foreplan.experiment.tables import STARTING_POINTS
from foreplan.experiment.texts import fill

_ID = re.compile(r"[^\W_][\w.@-]{0,63}")
_CODE_LETTERS = "ACDEFGHJKMNPQRTUVWXY34679"  # none that are mistaken for one another


class RefusedError(Exception):
    """A request that changes nothing. `problem` is a word that the page acts on."""

    def __init__(self, status: HTTPStatus, problem: str) -> None:
        super().__init__(problem)
        self.status, self.problem = status, problem


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def normal_id(participant: str) -> str:
    return unicodedata.normalize("NFC", participant.strip())


class Sessions:
    """All state is in the database, so the process may end at any moment. Make each call within a transaction."""

    def __init__(self, connection: sqlite3.Connection, protocol: Protocol, rng: Random | None = None) -> None:
        self.connection, self.protocol, self.rng = connection, protocol, rng or SystemRandom()
        self.schedule = make_schedule(protocol)

    def exists(self, participant: str) -> bool:
        return self._find(participant) is not None

    def join(self, participant: str, token: str) -> Row:
        """Start a session that belongs to `token`, or return to it. The page makes the token, so a retry is safe."""
        if not self.exists(participant):
            return self._view(self._enrol(normal_id(participant), token))
        person = self.owner(participant, token)
        self._update(person, reloaded=1)
        return self._view(person)

    def respond(self, participant: str, token: str, response: Mapping[str, Any]) -> Row:
        """Store the response to the current stage, and return its result and the next view.

        `response["number"]` says which response of the session it is. The last one may be sent again, unchanged.
        """
        request = digest(json.dumps(response, sort_keys=True))
        person = self.owner(participant, token)
        if request != person["last_request"]:
            stage = self.schedule[person["position"]]
            if response["number"] != person["number"] or stage.name == "done":
                raise RefusedError(HTTPStatus.CONFLICT, "out_of_order")
            result = (self._fly if stage.name == "step" else self._answer)(person, stage, response)
            self._advance(person, stage, request, result)
        result = json.loads(person["last_result"])
        return {"result": result if "next_state" in result else None, "view": self._view(person)}

    def _find(self, participant: str) -> Row | None:
        query = "SELECT * FROM participants WHERE participant = ?"
        row = self.connection.execute(query, [normal_id(participant)]).fetchone()
        return row and dict(row)

    def owner(self, participant: str, token: str) -> Row:
        person = self._find(participant)
        if person is None or not hmac.compare_digest(person["token_hash"], digest(token)):
            raise RefusedError(HTTPStatus.FORBIDDEN, "taken")
        return person

    def _enrol(self, participant: str, token: str) -> Row:
        if not _ID.fullmatch(participant):
            raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, "bad_id")
        earlier = self.connection.execute("SELECT count(*) FROM participants").fetchone()[0]
        move_key, jump_key = self.protocol.keys[:: -1 if earlier % 2 else 1]
        person = {"participant": participant, "token_hash": digest(token), "move_key": move_key, "jump_key": jump_key}
        self._insert("participants", **person, points=STARTING_POINTS, started_at=_now())
        return self.owner(participant, token)

    def _fly(self, person: Row, stage: Stage, response: Mapping[str, Any]) -> Row:
        assert stage.round is not None
        state, action = _planet(person, stage), response["action"]
        flight = stage.round.board["planets"][state - 1]["flights"].get(action)
        if flight is None or response["rt"] is None or response["answers"]:
            raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, "misfit")
        [outcome] = self.rng.choices(flight["outcomes"], [outcome["probability"] for outcome in flight["outcomes"]])
        result = {"next_state": outcome["next_state"], "reward": outcome["reward"]}
        where = {"practice": stage.round.practice, "block": stage.round.design["block"], "step": stage.step}
        self._record("steps", person, response, **where, state=state, action=action, rt=response["rt"], **result)
        return result

    def _answer(self, person: Row, stage: Stage, response: Mapping[str, Any]) -> Row:
        answers, result = response["answers"], {}
        form = self._form(person, stage) if stage.name in forms.FORMS else {"questions": []}
        if response["action"] is not None or forms.misfit(form, answers):
            raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, "misfit")
        if stage.name == "quiz":
            wrong = [name for name, right in forms.quiz_solution(person["move_key"]).items() if answers[name] != right]
            result = {
                "attempt": self._result(person, "quiz").get("attempt", 0) + 1,
                "passed": not wrong,
                "wrong": wrong,
            }
        elif stage.name == "lottery":
            result = forms.play_lottery(answers, self.protocol.texts, self.rng)
        content = {"answers": json.dumps(answers), "result": json.dumps(result)}
        self._record("forms", person, response, number=person["number"], form=stage.name, **content)
        return result

    def _advance(self, person: Row, stage: Stage, request: str, result: Row) -> None:
        again = stage.name == "quiz" and not result["passed"] and result["attempt"] < forms.QUIZ_ATTEMPTS
        position = person["position"] + (not again)
        changes = {
            "position": position,
            "number": person["number"] + 1,
            "planet": result.get("next_state"),
            "points": STARTING_POINTS if stage.name == "quiz" else person["points"] + result.get("reward", 0),
            "reloaded": 0,
            "last_request": request,
            "last_result": json.dumps(result),
        }
        if self.schedule[position].name == "done":
            code = self.protocol.completion_code or "".join(self.rng.choices(_CODE_LETTERS, k=8))
            changes |= {"finished_at": _now(), "completion_code": code}
        self._update(person, **changes)

    def _view(self, person: Row) -> Row:
        """What the page is to show now, and no more."""
        stage = self.schedule[person["position"]]
        keys = {"move": person["move_key"], "jump": person["jump_key"]}
        view = {"stage": stage.name, "number": person["number"], "points": person["points"], "keys": keys}
        if stage.name in forms.FORMS:
            return view | {
                "form": self._form(person, stage),
                "wrong": self._result(person, stage.name).get("wrong", []),
            }
        if stage.name == "prize":
            return view | {"values": self._result(person, "lottery")}
        if stage.name == "done":
            values = {"participant": person["participant"], "code": person["completion_code"]}
            url = fill(self.protocol.completion_url, **{name: quote(own, safe="") for name, own in values.items()})
            return view | {"code": person["completion_code"], "url": url}
        return view | stage.shown(_planet(person, stage) if stage.step else None)

    def _form(self, person: Row, stage: Stage) -> Row:
        return forms.make_form(stage.name, self.protocol.texts, (person["move_key"], person["jump_key"]))

    def _result(self, person: Row, form: str) -> Row:
        query = "SELECT result FROM forms WHERE participant = ? AND form = ? ORDER BY number DESC LIMIT 1"
        row = self.connection.execute(query, [person["participant"], form]).fetchone()
        return json.loads(row[0]) if row else {}

    def _record(self, table: str, person: Row, response: Mapping[str, Any], **values: object) -> None:
        attention = {"tab_leaves": response["tab_leaves"], "away": response["away"], "reloaded": person["reloaded"]}
        self._insert(table, participant=person["participant"], **values, **attention, stored_at=_now())

    def _insert(self, table: str, **values: object) -> None:
        marks = ", ".join("?" * len(values))
        self.connection.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", list(values.values()))

    def _update(self, person: Row, **changes: object) -> None:
        person |= changes
        columns = ", ".join(f"{name} = :{name}" for name in changes)
        self.connection.execute(f"UPDATE participants SET {columns} WHERE participant = :participant", person)


def _planet(person: Row, stage: Stage) -> int:
    assert stage.round is not None
    return int(stage.round.board["start"] if stage.step == 1 else person["planet"])


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
