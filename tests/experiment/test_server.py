"""The routes: order, retries, ownership, limits and outcomes."""

import json
import random
import sqlite3
from collections import Counter
from contextlib import closing

import pandas as pd
import pytest

import foreplan
from benchmarks import server_load
from foreplan.data.readers import database_files
from foreplan.experiment import forms, server
from foreplan.experiment.texts import built_in_texts


def dump(db):
    with closing(sqlite3.connect(db)) as connection:
        return list(connection.iterdump())


def test_a_retry_gets_the_stored_outcome_and_nothing_else_is_taken_twice(start, db, design):
    stormy = design.head(1).assign(start=1, uncertain_planet=2, replanning="high")
    caller = start(random.Random(0), design=stormy, practice=0)().play("step")
    response = caller.response(action="move")
    reply, stored = caller.post("respond", **response).json(), dump(db)
    caller.client = start(random.Random(1))().client
    assert all(caller.post("respond", **response).json() == reply for _ in range(10))
    number = response["number"]
    for change in ({"action": "jump"}, {"rt": 1.0}, {"number": number + 2}, {"number": number - 1}, {"number": 10**30}):
        assert caller.post("respond", **response | change).status_code == 409
    assert dump(db) == stored
    assert caller.play().respond().status_code == 409


def test_a_session_belongs_to_its_token(start, db):
    caller = start()
    owner, other = caller("ann").play("step"), caller("bo").play("step")
    stored = dump(db)
    for route, content in (("join", {}), ("respond", owner.response())):
        reply = other.post(route, participant="ann", **content)
        assert (reply.status_code, reply.json()) == (403, {"problem": "taken"})
    assert dump(db) == stored
    assert owner.token not in "".join(stored)
    assert (owner.view["keys"], other.view["keys"]) == ({"move": "X", "jump": "M"}, {"move": "M", "jump": "X"})

    link = foreplan.resume_link(db, "ann", "https://lab.example/space/?lang=de")
    assert link.startswith("https://lab.example/space/?lang=de&participant=ann#resume=")
    assert owner.respond().status_code == 403
    owner.token = link.partition("#resume=")[2]
    assert owner.respond().status_code == 200
    with pytest.raises(foreplan.InputError, match="no participant 'cy'"):
        foreplan.resume_link(db, "cy")


def test_ids_are_plain_names(start, db):
    caller = start()
    for name in ["", "<b>x</b>", "=1+1", "-1", "a b", "a\nb", "a\0", "../a", "x'; --", "{{%PROLIFIC_PID%}}", "a" * 65]:
        assert caller(name).post("join").json() == {"problem": "bad_id"}
    names = ["00390", "390", "Mü-12", "NA"]
    for name in names:
        caller(name).play("debriefing")
    assert foreplan.read(db).participants == names


def test_responses_that_do_not_fit_the_stage_are_refused(start, db):
    caller = start()().play("step")

    def refused(*changes):
        stored = dump(db)
        for change in changes:
            body = json.dumps({"participant": caller.name, "token": caller.token, **caller.response(**change)})
            reply = caller.client.post("/api/respond", content=body, headers={"Content-Type": "application/json"})
            assert (reply.status_code, reply.json()) == (422, {"problem": "misfit"}), change
        assert dump(db) == stored

    refused({"action": "fly"}, {"action": None}, {"rt": None}, {"rt": -1}, {"rt": float("nan")}, {"next_state": 3})
    refused(
        {"answers": {"a": "b"}}, {"token": "short"}, {"away": 1e300}, {"tab_leaves": 2**70}, {"participant": "\ud800"}
    )
    good = caller.play("debriefing").response()["answers"]
    wrong = [{"risk_taking": "<b>"}, {"feedback": "x" * 2001}, {"feedback": "\ud800"}, {"more": ""}, {"move_key": 1}]
    refused({"answers": {}}, {"action": "move"}, *({"answers": good | change} for change in wrong))
    longest = dict.fromkeys(("strategy", "miss_in_plans", "strategy_change", "feedback"), "\x01" * forms.TEXT_LENGTH)
    assert caller.respond(answers=good | longest).status_code == 200


def test_oversized_bodies_are_refused(start):
    caller = start()()
    body = json.dumps({"participant": "p1", "token": caller.token}).encode().ljust(server.BODY_BYTES)

    def status(content):
        return caller.client.post(
            "/api/join", content=content, headers={"Content-Type": "application/json"}
        ).status_code

    assert (status(body), status(body + b" "), status(iter([body, b" "]))) == (200, 413, 413)
    assert status(b"[" * 60_000) in (400, 422)


def test_rates_are_limited_without_harm_to_others(start, clock, monkeypatch):
    monkeypatch.setattr(server, "NEW_SESSIONS", (2, 3600))
    monkeypatch.setattr(server, "PER_ADDRESS", (124, 1))
    caller, clock.tick = start(), 0
    ann, bo = caller("ann").play("practice"), caller("bo").play("practice")
    assert caller("cy").play("start").respond().status_code == 429
    assert {bo.post("join", participant="ann").status_code for _ in range(60)} == {403}
    assert [ann.post("join").status_code for _ in range(50)] == [200] * 49 + [429]
    assert [bo.post("join").status_code for _ in range(7)] == [200] * 6 + [429]
    clock.now += 1
    assert ann.respond().status_code == 200


def test_no_route_gives_data_out(start, db):
    caller = start(completion_code="C0DE", completion_url="https://lab.example/?cc={code}")("zelda").play()
    assert (caller.view["code"], caller.view["url"]) == ("C0DE", "https://lab.example/?cc=C0DE")
    public = caller.client.get("/api/study").text
    assert "zelda" not in public
    assert "C0DE" not in public + json.dumps(caller.seen)
    for path in ("/study.db", "/docs", "/redoc", "/openapi.json", "/%2e%2e/wording.toml", "/api/respond", "/api/"):
        assert caller.client.get(path).status_code in (404, 405)


def test_nothing_is_acknowledged_that_could_not_be_stored(start, db, monkeypatch):
    monkeypatch.setattr(database_files, "WRITER_PATIENCE", 0)
    caller = start()().play("step")
    response = caller.response()
    with closing(sqlite3.connect(db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert caller.post("respond", **response).status_code == 503
        other.execute("CREATE TRIGGER fail BEFORE UPDATE ON participants BEGIN SELECT RAISE(ABORT, 'no'); END")
        other.execute("COMMIT")
        assert caller.post("respond", **response).status_code == 503
        assert foreplan.records(db).steps.empty
        other.execute("DROP TRIGGER fail")
    assert caller.post("respond", **response).status_code == 200
    assert len(foreplan.records(db).steps) == 1


def test_the_comprehension_check_has_three_attempts(start, db):
    caller = start()().play("quiz")
    for _ in range(3):
        assert caller.view["stage"] == "quiz"
        caller.respond(answers=forms.quiz_solution("M"))
    assert caller.seen[-1]["wrong"] == ["key"]
    assert (caller.view["stage"], caller.view["points"]) == ("ready", 300)
    caller.play()
    study = foreplan.read(db)
    assert study.trials.iloc[0][["quiz_attempts", "quiz_passed"]].tolist() == [3, 0]
    assert "did not pass the comprehension check: p1" in study.notes[0]


def test_outcomes_follow_the_rules(start, db):
    ring = {f"planet{planet}": 0 for planet in range(1, 7)}
    blocks = pd.DataFrame([{**ring, "steps": 1, "start": 2, "noise": "high"}] * 200)
    caller = start(random.Random(0), design=blocks, practice=0, break_every=0)().play("step")
    landed = Counter(caller.respond(action="jump").json()["result"]["next_state"] for _ in range(200))
    assert landed == pytest.approx({3: 50, 4: 100, 5: 50}, abs=20)


def test_the_lottery_pays_as_it_promises():
    choices, rng = {f"holt_laury_{row}": "A" if row < 5 else "B" for row in range(1, 11)}, random.Random(0)
    texts = built_in_texts()
    draws = pd.DataFrame(forms.play_lottery(choices, texts, rng) for _ in range(20_000))
    shares = pd.crosstab(draws["row"], draws["prize"], normalize="index")
    assert shares["200 tokens"].tolist() == pytest.approx([0.1, 0.2, 0.3, 0.4, 0, 0, 0, 0, 0, 0], abs=0.04)
    assert shares["385 tokens"].tolist() == pytest.approx([0, 0, 0, 0, 0.5, 0.6, 0.7, 0.8, 0.9, 1], abs=0.04)


def test_killing_the_server_loses_and_doubles_nothing(tmp_path):
    figures = server_load.run(tmp_path, participants=30, blocks=3, pause=0.02)
    assert figures["Playing when the server was killed"] > 0
    assert (figures["Finished"], figures["Steps acknowledged"]) == (30, 30 * 4 * 3)
    assert not any(figures[name] for name in server_load.FAULTS)
