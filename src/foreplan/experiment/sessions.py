"""Participants' sessions: what each is to see, and storing every response exactly once."""

import json
import sqlite3
from collections.abc import Mapping
from http import HTTPStatus
from random import Random, SystemRandom
from typing import Any
from urllib.parse import quote

from foreplan.experiment import forms
from foreplan.experiment.protocol import Protocol, Row
from foreplan.experiment.roster import Caller, RefusedError, Roster, digest, now
from foreplan.experiment.schedule import Schedule, Stage
from foreplan.experiment.tables import STARTING_POINTS
from foreplan.experiment.texts import Texts, built_in_texts, fill

_CODE_LETTERS = "ACDEFGHJKMNPQRTUVWXY34679"  # none that are mistaken for one another


class Sessions:
    """All state is in the database, so the process may end at any moment. Make each call within a transaction."""

    def __init__(self, connection: sqlite3.Connection, protocol: Protocol, rng: Random | None = None) -> None:
        self.connection, self.protocol, self.rng = connection, protocol, rng or SystemRandom()
        self.schedule, self.roster = Schedule(protocol), Roster(connection)
        self._entrance: Row = {"stage": "start", "number": 0}
        if consent := forms.consent_form(protocol.texts):
            self._entrance |= {"stage": "consent", "form": consent, "version": digest(json.dumps(consent))}

    def admit(self, caller: Caller) -> Row | None:
        """The caller's session, or None if it has not begun."""
        if not 1 <= caller.session <= self.protocol.sessions:
            raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, "bad_session")
        return self.roster.admit(caller)

    def join(self, caller: Caller) -> Row:
        """What the page is to show when it is loaded. Opening a link for the first time stores nothing."""
        if (person := self.admit(caller)) is None:
            return self._entrance
        self.roster.update(person, reloaded=1)
        return self._view(person)

    def respond(self, caller: Caller, response: Mapping[str, Any]) -> Row:
        """Store the response to the current stage, and return its result and the next view.

        `response["number"]` says which response of the session it is. The last one may be sent again, unchanged.
        """
        request = digest(json.dumps([caller.token, response], sort_keys=True))
        if (person := self.admit(caller)) is None:
            return {"result": None, "view": self._enter(caller, request, response)}
        if request != person["last_request"]:
            stage = self._stage(person)
            if response["number"] != person["number"] or stage.name == "done":
                raise RefusedError(HTTPStatus.CONFLICT, "out_of_order")
            result = (self._fly if stage.name == "step" else self._answer)(person, stage, response)
            self._advance(person, stage, result, last_request=request, token_hash=digest(caller.token))
        result = json.loads(person["last_result"])
        return {"result": result if "next_state" in result else None, "view": self._view(person)}

    def _enter(self, caller: Caller, request: str, response: Mapping[str, Any]) -> Row:
        """The first response begins the session, unless it declines."""
        if response["number"]:
            raise RefusedError(HTTPStatus.GONE, "withdrawn")
        if response["answers"] == forms.DECLINED:
            return {"stage": "declined"}
        if response["version"] != self._entrance.get("version"):
            raise RefusedError(HTTPStatus.CONFLICT, "outdated")
        form = self._entrance.get("form")
        _require_fit(form, response)
        seed = self.rng.getrandbits(32) if self.protocol.order == "shuffled" else None
        progress = {"points": STARTING_POINTS, "number": 1, "last_request": request, "last_result": "{}"}
        person = self.roster.enrol(caller, self.protocol.keys, seed=seed, **progress)
        self._record_form(person, self._entrance["stage"], response, {"text": form["text"]} if form else {})
        return self._view(person)

    def _fly(self, person: Row, stage: Stage, response: Mapping[str, Any]) -> Row:
        assert stage.round is not None
        state, action = stage.planet(person["planet"]), response["action"]
        flight = stage.round.board["planets"][state - 1]["flights"].get(action)
        if flight is None or response["rt"] is None or response["answers"]:
            raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, "misfit")
        [outcome] = self.rng.choices(flight["outcomes"], [outcome["probability"] for outcome in flight["outcomes"]])
        result = {"next_state": outcome["next_state"], "reward": outcome["reward"]}
        listed = stage.round.design["block"]
        where = {"block": listed if person["seed"] is None else stage.round.place, "design_block": listed}
        where |= {"practice": stage.round.practice, "step": stage.step, "state": state}
        choice = {name: response[name] for name in ("action", "rt", "early_keys")}
        self._record("steps", person, response, **where, **choice, **result)
        return result

    def _answer(self, person: Row, stage: Stage, response: Mapping[str, Any]) -> Row:
        answers, result = response["answers"], {}
        _require_fit(self._form(person, stage.name) if stage.name in forms.FORMS else None, response)
        if stage.name == "quiz":
            wrong = [name for name, right in forms.quiz_solution(person["move_key"]).items() if answers[name] != right]
            attempt = self._result(person, "quiz").get("attempt", 0) + 1
            result = {"attempt": attempt, "passed": not wrong, "wrong": wrong}
        elif stage.name == "lottery":
            result = forms.play_lottery(answers, self._texts(person), self.rng)
        self._record_form(person, stage.name, response, result)
        return result

    def _advance(self, person: Row, stage: Stage, result: Row, **changes: object) -> None:
        again = stage.name == "quiz" and not result["passed"] and result["attempt"] < forms.QUIZ_ATTEMPTS
        person["position"] += not again
        changes |= {
            "position": person["position"],
            "number": person["number"] + 1,
            "planet": result.get("next_state"),
            "points": STARTING_POINTS if stage.name == "quiz" else person["points"] + result.get("reward", 0),
            "reloaded": 0,
            "wording": None,
            "last_result": json.dumps(result),
        }
        if self._stage(person).name == "done":
            code = self.protocol.completion_code or "".join(self.rng.choices(_CODE_LETTERS, k=8))
            changes |= {"finished_at": now(), "completion_code": code}
        self.roster.update(person, **changes)

    def _view(self, person: Row) -> Row:
        """What the page is to show now, and no more."""
        stage = self._stage(person)
        keys = {"move": person["move_key"], "jump": person["jump_key"]}
        view = {"stage": stage.name, "number": person["number"], "points": person["points"], "keys": keys}
        if stage.name in forms.FORMS:
            view |= {"form": self._form(person, stage.name), "wrong": self._result(person, stage.name).get("wrong", [])}
        elif stage.name == "ready" and (wrong := self._result(person, "quiz")["wrong"]):
            solution = forms.quiz_solution(person["move_key"])
            view["review"] = {"form": self._form(person, "quiz"), "wrong": wrong, "solution": solution}
        elif stage.name in ("prize", "done"):
            lottery = self._result(person, "lottery")
            view["values"] = lottery | {"choice": self.protocol.texts[f"lottery.{lottery['choice'].lower()}_name"]}
        if stage.name == "done":
            values = {
                "participant": person["participant"],
                "session": person["session"],
                "code": person["completion_code"],
            }
            url = fill(self.protocol.completion_url, **{name: quote(str(value), "") for name, value in values.items()})
            view |= {"code": person["completion_code"], "url": url}
        return view | stage.shown(person["planet"])

    def _stage(self, person: Row) -> Stage:
        return self.schedule.stage(person["position"], person["seed"])

    def _texts(self, person: Row) -> Texts:
        return self.protocol.texts if person["wording"] is None else built_in_texts() | json.loads(person["wording"])

    def _form(self, person: Row, name: str) -> Row:
        return forms.make_form(name, self._texts(person), (person["move_key"], person["jump_key"]))

    def _result(self, person: Row, form: str) -> Row:
        query = "SELECT result FROM forms WHERE participant = ? AND session = ? AND form = ? ORDER BY number DESC"
        row = self.connection.execute(query, [person["participant"], person["session"], form]).fetchone()
        return json.loads(row[0]) if row else {}

    def _record_form(self, person: Row, name: str, response: Mapping[str, Any], result: Row) -> None:
        content = {"answers": json.dumps(response["answers"]), "result": json.dumps(result)}
        self._record("forms", person, response, number=response["number"], form=name, **content)

    def _record(self, table: str, person: Row, response: Mapping[str, Any], **values: object) -> None:
        attention = {"tab_leaves": response["tab_leaves"], "away": response["away"], "reloaded": person["reloaded"]}
        self.roster.insert(table, person, **values, **attention, stored_at=now())


def _require_fit(form: Row | None, response: Mapping[str, Any]) -> None:
    if response["action"] is not None or forms.misfit(form or {"questions": []}, response["answers"]):
        raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, "misfit")
