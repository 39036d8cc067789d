"""The plugin within the real jsPsych, and the reader of what it saves."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from experiment.platforms import Platform
from experiment.players import CHOICE, Player, photograph
from typer.testing import CliRunner

import foreplan
from foreplan.cli import app

ROOT = Path(__file__).parents[2]
JSPSYCH = ROOT / "node_modules" / "jspsych"


@pytest.fixture
def platform(design, tmp_path):
    """The manual's two pages, with a short study that asks for consent."""
    if not JSPSYCH.is_dir():
        pytest.skip("needs jsPsych: npm ci")
    site = tmp_path / "site"
    design.head(3).to_csv(tmp_path / "design.csv", index=False)
    (tmp_path / "wording.toml").write_text("consent.text = 'We store your choices.'")
    options = ["--design", tmp_path / "design.csv", "--wording", tmp_path / "wording.toml", "-o", site / "foreplan"]
    options += ["--practice", 1, "--break-every", 2, "--flight-ms", 0]
    assert CliRunner().invoke(app, ["jspsych-plugin", *map(str, options)]).exit_code == 0
    shutil.copy(JSPSYCH / "dist" / "index.browser.js", site / "jspsych.js")
    pages = re.findall(r"```html\n(.*?)```", (ROOT / "docs" / "experiment.md").read_text("utf-8"), re.S)
    for name, page in zip(("jatos.html", "index.html"), pages, strict=True):
        (site / name).write_text(f"{page}<script>Math.random = () => 0.4</script>")
    with Platform(site) as platform:
        yield platform
        platform.shutdown()


def read_back(player, text, path, design):
    """The study in what the platform received, which must be what the player saw and did."""
    path.write_text(text)
    study = foreplan.read(path)
    trials, seen = study.trials, pd.DataFrame(player.rounds[3:])
    assert list(trials.assign(practice=False)[CHOICE].itertuples(index=False, name=None)) == player.choices[3:]
    assert (300 + trials["reward"].cumsum() - trials["reward"]).tolist() == seen["points"].tolist()
    assert (trials["rt"] > 0).all()
    assert study.blocks["design_block"].tolist() == [2, 1, 3]
    listed = design.set_index("block").loc[trials["design_block"]]
    for table in (trials, listed):
        assert table.filter(regex=r"^planet\d").to_numpy().tolist() == seen["values"].tolist()
    return study


def test_the_page_for_jatos_ends_the_study_only_once_its_data_are_saved(new_page, platform, design, tmp_path):
    player = Player(new_page(f"{platform.url}/publix/code?participant=007"), "007", 3, move_key="X")
    player.play("again")
    player.answers["key"], platform.failing = "M", True
    player.play("unsaved")
    photograph(player.page, "unsaved")
    platform.failing = False
    with player.page.expect_navigation(url="**/end"):
        player.page.click("button")

    stages = ["consent", "instructions", "practice", "practice-round", "quiz", "again", "ready", "round", "break"]
    assert list(dict.fromkeys(player.screens)) == stages
    saved = json.loads(platform.received["resultData"])
    assert saved[0]["foreplan_consent"] == {"participant": "007", "text": "We store your choices."}
    assert {"participant": "007", "attempts": 2, "passed": True} in [each.get("foreplan_quiz") for each in saved]
    study = read_back(player, platform.received["resultData"], tmp_path / "data.txt", design)
    assert (study.trials.iloc[0][["quiz_attempts", "quiz_passed"]].tolist(), study.notes) == ([2, 1], ())


def test_the_page_for_pavlovia_opens_a_session_and_uploads_its_data(new_page, platform, design, tmp_path):
    player = Player(new_page(f"{platform.url}/?participant=007"), "007", 3, answers={"stop": "yes"})
    player.play("end")
    assert player.page.is_visible("text=end of the study")
    assert (player.screens.count("quiz"), player.screens.count("solution")) == (3, 1)
    assert list(platform.received) == ["sessions", "results/007"]
    read_back(player, platform.received["results/007"], tmp_path / "data.csv", design)
    checked = CliRunner().invoke(app, ["check", str(tmp_path / "data.csv")]).output
    assert "did not pass the comprehension check: 007" in " ".join(checked.split())


@pytest.mark.parametrize("link", ["/publix/code", "/"])
def test_without_an_id_or_consent_the_page_says_so_and_saves_nothing(new_page, platform, link):
    page = new_page(platform.url + link)
    assert Player(page, "").look()["screen"] == "no_id"
    page.goto(f"{platform.url}{link}?participant=007")
    Player(page, "007", answers={"consent": "no"}).play("declined")
    assert not any(platform.received.values())


def trial(participant, block=1, practice=False, **changes):
    ring = {f"planet{planet}": 10 for planet in range(1, 7)}
    step = {"step": 1, "state": 1, "action": "move", "next_state": 2, "reward": 10, "rt": len(participant) + 0.5}
    record = {"format": 1, "task": "noisy-jump", "participant": participant, "practice": practice, "steps": [step]}
    record["design"] = {"block": block, "steps": 1, "start": 1, "noise": "low", **ring}
    return {"trial_type": "foreplan", "group": f"g{len(participant)}", "foreplan_block": record | changes}


def test_each_session_has_its_own_comprehension_check(tmp_path):
    def result(participant, session, passed):
        quiz = {"foreplan_quiz": {"participant": participant, "attempts": 3, "passed": passed}}
        return json.dumps([each | {"session": session} for each in (quiz, trial(participant, block=session))])

    (tmp_path / "results.txt").write_text("\n".join(map(result, ["a", "a", "bb"], [1, 2, 1], [True, False, True])))
    study = foreplan.read(tmp_path)
    assert study.trials["quiz_passed"].tolist() == [1, 0, 1]
    assert study.notes[0].endswith("1 of its participants did not pass the comprehension check: a.")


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

    replayed = trial("9")
    replayed["foreplan_block"]["steps"][0]["rt"] = 3
    faults = {
        "cut short": text[:-5],
        "has format 2": json.dumps(trial("1", format=2)),
        "not as the plugin writes it": json.dumps(trial("1", design=None)),
        "Unknown task": json.dumps(trial("1", task="chess")),
        "block 1, step 1: this step is there twice": json.dumps([trial("9"), replayed]),
    }
    for message, content in faults.items():
        (tmp_path / "bad.json").write_text(content)
        with pytest.raises(foreplan.InputError, match=f"bad.json: .*{message}"):
            foreplan.read(tmp_path)
