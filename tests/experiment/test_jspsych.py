"""The plugin within the real jsPsych, and the reader of what it saves."""

import json
import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pandas as pd
import pytest
from experiment.players import CHOICE, Player
from typer.testing import CliRunner

import foreplan
from foreplan.cli import app

ROOT = Path(__file__).parents[2]
JSPSYCH = ROOT / "node_modules" / "jspsych"


def test_the_documented_page_runs_in_jspsych_and_its_data_are_read(new_page, design, tmp_path):
    if not JSPSYCH.is_dir():
        pytest.skip("needs jsPsych: npm ci")
    site = tmp_path / "site"
    design.head(3).to_csv(tmp_path / "design.csv", index=False)
    options = ["--design", str(tmp_path / "design.csv"), "--practice", "1", "--break-every", "2", "--flight-ms", "0"]
    assert CliRunner().invoke(app, ["jspsych-plugin", "-o", str(site / "foreplan"), *options]).exit_code == 0
    shutil.copy(JSPSYCH / "dist" / "index.browser.js", site / "jspsych.js")
    example = re.search(r"```html\n(.*?)```", (ROOT / "docs" / "experiment.md").read_text(), re.S)[1]
    saving = "Math.random = () => 0.4; const save = (data) => (window.finished = [data.json(), data.csv()]);"
    (site / "index.html").write_text(f"{example}<script>{saving}</script>")

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            page = new_page(f"http://127.0.0.1:{server.server_port}/?participant=007")
            player = Player(page, "007", 3, move_key="X")
            player.play("again")
            player.answers["key"] = "M"
            player.play("finished")
        finally:
            server.shutdown()

    assert list(dict.fromkeys(player.screens))[1:] == [
        "practice",
        "practice-round",
        "quiz",
        "again",
        "ready",
        "round",
        "break",
    ]
    saved = page.evaluate("finished")
    assert {"participant": "007", "attempts": 2, "passed": True} in [
        own.get("foreplan_quiz") for own in json.loads(saved[0])
    ]
    for name, text in zip(("data.json", "data.csv"), saved, strict=True):
        (tmp_path / name).write_text(text)
        trials = foreplan.read(tmp_path / name).trials
        assert list(trials.assign(practice=False)[CHOICE].itertuples(index=False, name=None)) == player.choices[3:]
        assert (300 + trials["reward"].cumsum() - trials["reward"]).tolist() == [
            own["points"] for own in player.rounds[3:]
        ]
        assert (trials["rt"] > 0).all()


def trial(participant, block=1, practice=False, **changes):
    ring = {f"planet{planet}": 10 for planet in range(1, 7)}
    step = {"step": 1, "state": 1, "action": "move", "next_state": 2, "reward": 10, "rt": len(participant) + 0.5}
    record = {"format": 1, "task": "noisy-jump", "participant": participant, "practice": practice, "steps": [step]}
    record["design"] = {"block": block, "steps": 1, "start": 1, "noise": "low", **ring}
    return {"trial_type": "foreplan", "group": f"g{len(participant)}", "foreplan_block": record | changes}


def test_exports_of_several_participants_are_read_and_damage_is_named(tmp_path):
    survey = {"trial_type": "survey-text", "response": {"age": "30"}}
    results = [[survey, trial("01"), trial("01", 2)], {"trials": [trial("002")]}, [trial("3", practice=True)]]
    text = "".join(map(json.dumps, results))
    (tmp_path / "jatos_results.txt").write_text(text)
    (tmp_path / "wrapped.json").write_text(json.dumps({"data": json.dumps([trial("0004")])}))
    table = pd.DataFrame([survey, trial("00005")])
    table.assign(foreplan_block=table["foreplan_block"].map(json.dumps, na_action="ignore")).to_csv(tmp_path / "a.csv")
    study = foreplan.read(tmp_path)
    assert study.trials.groupby(["participant", "group"]).size().to_dict() == {
        ("01", "g2"): 2,
        ("002", "g3"): 1,
        ("0004", "g4"): 1,
        ("00005", "g5"): 1,
    }
    assert study.left_out == (("3", "no responses"),)

    faults = {
        "cut short": text[:-5],
        "has format 2": json.dumps(trial("1", format=2)),
        "not as the plugin writes it": json.dumps(trial("1", design=None)),
        "Unknown task": json.dumps(trial("1", task="chess")),
        "block 1, step 1: this step is there twice": json.dumps([trial("1"), trial("1")]),
    }
    for message, content in faults.items():
        (tmp_path / "bad.json").write_text(content)
        with pytest.raises(foreplan.InputError, match=f"bad.json: .*{message}"):
            foreplan.read(tmp_path)
