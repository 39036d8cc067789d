"""Reading a study database, keeping it whole, and the commands around it."""

import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.request import urlopen

import pandas as pd
import pytest
from typer.testing import CliRunner

import foreplan
from benchmarks.server_load import Server
from foreplan import InputError
from foreplan.cli import app
from foreplan.experiment.protocol import make_protocol
from foreplan.experiment.store import stored_settings


def execute(db, script):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(script)


def test_a_study_is_read_while_it_is_being_written(start, db, design):
    caller = start(design=design.head(2).assign(block=[5, 9], phase=["007", "late"]), order="fixed")
    with pytest.raises(InputError, match="nobody has started yet"):
        foreplan.read(db)
    caller("idle").play("quiz")
    with pytest.raises(InputError, match="no responses"):
        foreplan.read(db)
    whole = caller("whole").play("lottery")
    whole.respond(answers={f"holt_laury_{row}": "B" for row in range(1, 11)})
    whole.play()
    partial = caller("partial").play("ready")
    for _ in range(5):
        partial.respond()
    (db.parent / "Thumbs.db").write_bytes(b"not SQLite" * 100)
    execute(db.parent / "other.db", "CREATE TABLE steps (x)")

    study = foreplan.read(db.parent, covariates=pd.DataFrame({"ID": ["whole"], "age": [30]}))
    assert study.left_out == (("idle", "no responses"),)
    assert any("have not finished: partial" in note for note in study.notes)
    played = study.trials[study.trials["participant"] == "partial"]
    assert played[["block", "step", "steps", "phase"]].to_numpy().tolist()[2:] == [[5, 3, 3, "007"], [9, 1, 3, "late"]]
    assert study.blocks.groupby("participant")["holt_laury"].count().to_dict() == {"partial": 0, "whole": 2}
    assert "feedback" not in study.trials
    with pytest.raises(InputError, match="Found no logs or trial tables of the task noisy-jump"):
        foreplan.read(db, task="noisy-jump")

    before = foreplan.read(db)
    before.save(db.parent / "checked")
    pd.testing.assert_frame_equal(foreplan.read(db.parent / "checked").trials, before.trials)
    assert foreplan.read(db).inputs == before.inputs
    partial.respond()
    assert foreplan.read(db).inputs != before.inputs


def test_the_first_format_is_read_and_resumed(start, db):
    execute(db, Path(__file__).with_name("format-1.sql").read_text())
    trials = foreplan.read(db).trials
    assert trials.groupby("participant").size().to_dict() == {"done": 6, "halfway": 4}
    assert trials.iloc[0][["holt_laury", "safe_choices"]].tolist() == ["averse", 5]
    caller = start()("halfway")
    caller.token = foreplan.resume_link(db, "halfway").partition("#resume=")[2]
    view = caller.play("step").view
    assert (view["place"], view["step"], view["planet"]) == (2, 2, trials["next_state"].iloc[-1])
    caller.play()
    assert len(foreplan.read(db).trials) == 12


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("PRAGMA user_version = 3", "has format 3.*Upgrade"),
        ("DROP TABLE steps", "cannot be used as a study database"),
        ("UPDATE settings SET value = '{' WHERE name = 'design'", "cannot be used as a study database"),
        ("UPDATE steps SET reward = 7 WHERE block = 2", "participant done, block 2, step 1: the points change by 7"),
        ("UPDATE steps SET action = 'fly'", "among its steps.*'fly' is not one of"),
    ],
)
def test_damage_is_named(db, script, message):
    execute(db, Path(__file__).with_name("format-1.sql").read_text() + script)
    with pytest.raises(InputError, match=f"study.db.*{message}"):
        foreplan.read(db)


def test_a_restart_keeps_the_settings_and_refuses_other_ones(start, db, design):
    caller = start(id_parameter="PID", completion_code="OLD")().play("step")
    stored = stored_settings(db)
    changes = {
        "design": {"design": design.head(2).assign(planet1=15)},
        "task": {"task": "noisy-jump"},
        "practice": {"practice": 2},
        "flight time": {"flight_ms": 5},
    }
    for name, options in changes.items():
        with pytest.raises(InputError, match=f"holds a study with a different {name}"):
            start(**options)
    assert stored_settings(db) == stored
    caller.client = start(task="uncertain-planet", design=design.head(2), completion_code="NEW")().client
    assert stored_settings(db) == stored | {"completion_code": "NEW"}
    assert caller.play().view["code"] == "NEW"


def test_other_files_are_never_written_to(tmp_path):
    (tmp_path / "text.db").write_text("participant,age\n" * 50)
    execute(tmp_path / "other.db", "CREATE TABLE mine (x)")
    for path in (tmp_path / "text.db", tmp_path / "other.db"):
        content = path.read_bytes()
        for call in (foreplan.serve, foreplan.records, lambda db: foreplan.resume_link(db, "p1")):
            with pytest.raises(InputError, match=r"\.db: .*study database"):
                call(path)
        assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"practice": -1}, "practice must be a whole number"),
        ({"port": 70000}, "port must be a whole number"),
        ({"host": ""}, "host is empty"),
        ({"id_parameter": "a&b"}, "id_parameter must be"),
        ({"completion_url": "javascript:alert(1)"}, "completion_url must be an address"),
        ({"completion_url": "https://a.example/?id={participant_id}"}, "holds {participant_id}, which would stay"),
        ({"completion_url": "https://a.example/?cc={Code}"}, "holds {Code}"),
        ({"completion_url": "https://a.example/?cc={{code}}"}, "completion_url holds {"),
        ({"completion_url": "https://a.example/?cc={code"}, "holds {code,"),
        ({"completion_url": "https://a.example/?cc=%7Bcode%7D"}, "holds %7Bcode%7D"),
        ({"completion_code": "{participant}"}, "completion_code must be"),
        ({"order": "random"}, "order must be shuffled or fixed"),
        ({"task": "noisy-jump"}, "no column noise"),
    ],
)
def test_bad_options_leave_no_database(db, design, options, message):
    with pytest.raises(InputError, match=message):
        foreplan.serve(db, design=design, **options)
    assert not db.exists()


def test_what_keeps_the_server_from_starting_is_explained(db, design, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="Cannot listen"):
        foreplan.serve(db, design=design, port=taken.getsockname()[1])
    for name in ("rt", "Subject", "away", "bis15_total"):
        with pytest.raises(InputError, match=f"column {name}: the trial table has its own use"):
            make_protocol({}, design=design.assign(**{name: 1}))
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(InputError, match=r"\.\[server\]"):
        foreplan.serve(db)


def test_the_commands_write_records_in_which_text_stays_text(start, db, tmp_path):
    caller = start()().play("debriefing")
    caller.respond(answers=caller.response()["answers"] | {"feedback": "=HYPERLINK(1)\n<b>"}, tab_leaves=2, away=1.5)
    caller.play()
    run = CliRunner().invoke
    assert "Choices: 6" in run(app, ["check", str(db)]).output
    assert "1 started, 1 finished" in run(app, ["records", str(db), "-o", str(tmp_path / "out")]).output
    answers, progress = (pd.read_csv(tmp_path / "out" / name) for name in ("answers.csv", "progress.csv"))
    assert answers.set_index("question")["answer"]["feedback"] == "'=HYPERLINK(1)\n<b>"
    columns = ["completion_code", "lottery_prize", "steps_played", "tab_leaves", "away"]
    assert progress.loc[0, columns].tolist() == [caller.view["code"], caller.seen[-1]["values"]["prize"], 6, 2, 1.5]
    assert len(foreplan.read(tmp_path).trials) == 6
    assert run(app, ["resume-link", str(db), "p1"]).output.startswith("http://127.0.0.1:8000/?participant=p1#resume=")


def test_the_commands_replace_only_what_they_wrote(start, db, tmp_path):
    start()().play()
    for name, write in {
        "answers.csv": lambda folder: foreplan.records(db).save(folder, overwrite=True),
        "plugin.js": lambda folder: foreplan.jspsych_plugin(folder, overwrite=True),
    }.items():
        write(folder := tmp_path / f"with-{name}")
        write(folder)
        (folder / name).write_text("the lab's own")
        (tmp_path / name).write_text("the lab's own")
        for place in (folder, tmp_path):
            with pytest.raises(InputError, match=f"{name}.* never replace"):
                write(place)
            assert (place / name).read_text() == "the lab's own"
    (folder := tmp_path / "inputs").mkdir()
    foreplan.backup(db, folder / "steps.csv")
    (folder / "task.css").write_text("title = 'Flug'")
    with pytest.raises(InputError, match=r"steps\.csv is an input"):
        foreplan.records(folder / "steps.csv").save(folder, overwrite=True)
    with pytest.raises(InputError, match=r"task\.css is an input"):
        foreplan.jspsych_plugin(folder, wording=folder / "task.css", overwrite=True)


def test_the_default_server_sends_its_headers_without_jax_and_stops_cleanly(db, tmp_path, monkeypatch):
    (tmp_path / "jax.py").write_text("raise SystemExit('The server imported JAX.')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Server(db) as server:
        assert server.url.startswith("http://127.0.0.1:")
        with urlopen(server.url) as page:
            assert page.headers["Content-Security-Policy"].startswith("default-src 'self'")
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 0
    assert foreplan.records(db).participants.empty
    assert [path.name for path in tmp_path.glob("study*")] == ["study.db"]
    shutil.move(db, moved := tmp_path / "a study #1?.data")
    assert len(stored_settings(moved)["design"]) == 144


NOTEBOOK = """
import asyncio, logging, mimetypes, signal, sys, foreplan

def state():
    logs = [logging.getLogger(name) for name in ("", "uvicorn", "uvicorn.error", "uvicorn.access")]
    settings = [(log.level, log.propagate, log.handlers[:], log.filters[:]) for log in logs]
    return settings, logging.getLevelNamesMapping(), mimetypes.guess_type("a.js"), signal.getsignal(signal.SIGINT)

async def cell():
    foreplan.serve(sys.argv[1], port=0)

mimetypes.add_type("text/plain", ".js")
logging.basicConfig(stream=sys.stdout, level="INFO")
before = state()
asyncio.new_event_loop().run_until_complete(cell())
assert state() == before
"""


def test_the_server_runs_within_a_notebook_and_leaves_its_settings_alone(start, db):
    start()
    with subprocess.Popen([sys.executable, "-c", NOTEBOOK, db], stdout=subprocess.PIPE, text=True) as notebook:
        try:
            link = next(line.split()[1] for line in notebook.stdout if line.startswith("Link:"))
            with urlopen(link.replace("?", "main.js?")) as script:
                assert script.headers.get_content_type() == "text/javascript"
            notebook.send_signal(signal.SIGINT)
            assert "participant=" not in notebook.stdout.read()
            assert notebook.wait(30) == 0
        finally:
            notebook.kill()


def test_a_tilde_is_the_home_folder_in_every_path(start, db, design, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    design.head(2).to_csv(tmp_path / "design.csv", index=False)
    (tmp_path / "wording.toml").write_text("title = 'Flug'")
    start()().play()
    monkeypatch.chdir(tmp_path)
    foreplan.records("~/study.db").save("~/records")
    foreplan.backup("~/study.db", "~/copy.db")
    foreplan.resume_link("~/copy.db", "p1")
    foreplan.jspsych_plugin("~/plugin", design="~/design.csv", wording="~/wording.toml")
    assert {path.name for path in tmp_path.iterdir()} >= {"records", "copy.db", "plugin"}
    assert not (tmp_path / "~").exists()
