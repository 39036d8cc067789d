"""Who has a session, with which keys and in which order; consent, withdrawal, and second sessions."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import foreplan
from foreplan import InputError
from foreplan.cli import app
from foreplan.experiment.protocol import make_protocol
from foreplan.experiment.schedule import Schedule

FIRST_FORMAT = Path(__file__).with_name("format-1.sql").read_text()


def execute(db, script):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(script)


def test_only_those_who_respond_take_a_turn_with_the_keys(start, db):
    caller = start()
    classroom = [caller(f"p{number}") for number in range(9)]
    for visitor in classroom:
        visitor.post("join")
    assert foreplan.records(db).participants.empty
    assert [visitor.play("instructions").view["keys"]["move"] for visitor in classroom[::2]] == list("XMXMX")


def test_every_spelling_of_an_id_is_one_session(start, db):
    caller = start()
    for name in ("002.", "ph2", "Jörg"):
        caller(name).play("step")
    for name in ("002", "002,", " 002)", "002\u200b", "００２", "PH2", "ph2?", "JO\u0308RG"):
        assert caller(name).post("join").json() == {"problem": "taken"}
    assert foreplan.records(db).participants["participant"].tolist() == ["002", "Jörg", "ph2"]
    assert "participant=ph2#" in foreplan.resume_link(db, "PH2")


def test_consent_counts_only_for_the_text_that_was_shown(start, db, tmp_path):
    def study(text):
        (tmp_path / "wording.toml").write_text(f"consent.text = '{text}'")
        return start(wording=tmp_path / "wording.toml")()

    caller = study("").play("start")
    for text in ("One text", "Another"):
        caller.client = study(text).client
        assert caller.respond().json() == {"problem": "outdated"}
        assert caller.post("join").json()["view"]["form"]["text"] == text
    assert caller.respond(answers={}).status_code == 422
    assert foreplan.records(db).participants.empty
    assert caller.respond().json()["view"]["stage"] == "instructions"


def test_each_session_has_its_own_order_in_which_conditions_do_not_follow_time(start, db, design):
    blocked = design.sort_values("replanning").iloc[::12].assign(block=range(10, 130, 10), steps=1)
    caller = start(random.Random(0), design=blocked, practice=0, break_every=5)
    players = [caller(f"p{number:02}").play("ready") for number in range(20)]
    for player in players:
        player.play("break")
    client = start(random.Random(1))().client
    for player in players:
        player.client = client
        player.play("debriefing")

    blocks = foreplan.read(db).blocks
    orders = blocks.pivot(index="participant", columns="block", values="design_block")
    assert list(orders.columns) == list(range(1, 13))
    assert (np.sort(orders) == blocked["block"].to_numpy()).all()
    assert len(orders.drop_duplicates()) == 20
    assert abs(blocks["block"].corr(blocks["design_block"])) < 3 / np.sqrt(len(blocks))
    planets = [f"planet{number}" for number in range(1, 7)]
    boards = [view["board"] for player in players for view in player.seen if view["stage"] == "step"]
    seen = [[planet["value"] for planet in board["planets"]] for board in boards]
    assert seen == blocks[planets].to_numpy().tolist()
    assert seen == blocked.set_index("block").loc[blocks["design_block"], planets].to_numpy().tolist()


@given(st.lists(st.integers(1, 4), min_size=1, max_size=9), st.integers(0, 4), st.none() | st.integers(0, 2**32 - 1))
def test_any_order_has_every_step_once_and_its_breaks_in_place(design, steps, break_every, seed):
    blocks = design.head(len(steps)).assign(steps=steps).drop(columns="replanning")
    schedule = Schedule(make_protocol({}, design=blocks, practice=0, break_every=break_every))
    order = range(len(steps)) if seed is None else np.random.RandomState(seed).permutation(len(steps))
    expected = []
    for place, index in enumerate(order, 1):
        expected += [("step", place, index + 1, step + 1) for step in range(steps[index])]
        if break_every and place % break_every == 0 and place < len(steps):
            expected.append(("break", place, index + 1, 0))
    stages = [schedule.stage(3 + position, seed) for position in range(len(expected))]
    assert [(each.name, each.round.place, each.round.design["block"], each.step) for each in stages] == expected
    assert schedule.stage(3 + len(expected), seed).name == "debriefing"


def test_a_study_of_the_first_format_keeps_its_order_and_its_ids(start, db):
    execute(db, FIRST_FORMAT.replace("'halfway'", "'DONE'"))
    before = foreplan.read(db).trials
    caller = start()
    pd.testing.assert_frame_equal(foreplan.read(db).trials, before)
    for name in ("done", "DONE"):
        assert f"participant={name}#" in foreplan.resume_link(db, name)
    for number in range(6):
        caller(f"p{number}").play()
    blocks = foreplan.read(db).blocks
    assert "design_block" not in blocks
    assert blocks["uncertain_planet"].tolist() == [3, 6] * 8
    with pytest.raises(InputError, match="different order of blocks"):
        start(order="shuffled")


def test_a_second_session_is_read_beside_the_first(start, db):
    first = start()("ann").play()
    assert first.post("join", session=2).json() == {"problem": "bad_session"}
    caller = start(sessions=2, completion_url="https://lab.example/{participant}/{session}")
    second = caller("ANN", session=2).play("lottery")
    second.respond(answers={f"holt_laury_{row}": "A" if row < 3 else "B" for row in range(1, 11)})
    assert second.play().view["url"] == "https://lab.example/ann/2"
    assert second.view["keys"] == first.view["keys"]
    blocks = foreplan.read(db).blocks
    assert blocks["session"].tolist() == ["1", "1", "2", "2"]
    assert blocks["safe_choices"].iloc[-1] == 2
    people = foreplan.records(db).participants
    assert people["completion_code"].tolist() == [first.view["code"], second.view["code"]]
    assert people["steps_played"].tolist() == [6, 6]
    assert "session=2#" in foreplan.resume_link(db, "ann")
    assert "session=1#" in foreplan.resume_link(db, "ann", session=1)
    with pytest.raises(InputError, match="can only grow"):
        start(sessions=1)


def test_withdrawing_leaves_no_byte_of_a_participant_and_all_of_the_others(start, db):
    caller = start(sessions=2)
    players = [caller(name, session) for name in ("ann", "Zelda", "bo") for session in (1, 2)]
    for player in players:
        words = f"{player.name}'s secret " * 100
        player.play("debriefing").respond(answers=player.response()["answers"] | {"feedback": words})
    code, before = players[2].play().view["code"], foreplan.records(db)

    assert "Erased zelda" in CliRunner().invoke(app, ["withdraw", str(db), "zelda"]).output
    after, content = foreplan.records(db), b"".join(path.read_bytes() for path in db.parent.iterdir())
    assert b"zelda" not in content.lower()
    assert code.encode() not in content
    for name in ("steps", "answers", "screens"):
        others = getattr(before, name).query("participant != 'Zelda'").reset_index(drop=True)
        pd.testing.assert_frame_equal(getattr(after, name), others)
    assert players[3].respond().json() == {"problem": "withdrawn"}
    players[0].play()
    with pytest.raises(InputError, match="no participant 'Zelda'"):
        foreplan.withdraw(db, "Zelda")
    execute(db, "DELETE FROM participants WHERE participant = 'bo'")
    assert set(foreplan.records(db).steps["participant"]) == {"ann"}


def test_a_row_deleted_by_hand_from_the_first_format_is_left_out_and_can_be_erased(db):
    execute(db, f"{FIRST_FORMAT}PRAGMA secure_delete = OFF; DELETE FROM participants WHERE participant = 'halfway'")
    study = foreplan.read(db)
    assert study.participants == ["done"]
    assert "`foreplan withdraw` erases their steps: halfway" in study.notes[0]
    foreplan.withdraw(db, "halfway")
    assert b"halfway" not in db.read_bytes()
    pd.testing.assert_frame_equal(foreplan.read(db).trials, study.trials)
