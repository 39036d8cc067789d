"""Every reader on files in the forms that people save, and on seeded damage: a result or `InputError`, nothing else."""

import io
import json
import os
import random
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import foreplan
from foreplan import InputError
from foreplan.data.questionnaires.bis15_key import read_key
from foreplan.data.tables.design import read_design
from foreplan.experiment.texts import read_texts

ROUNDS = int(os.environ.get("FOREPLAN_FUZZ_ROUNDS", 12))
KEY = "motor=1,2,3,4,5; non-planning=-6,-7,-8,-9,-10; attentional=11,-12,13,14,15"
TOKENS = [
    *("", "0", "-1", "1.5", "1e999", "1e300", "9" * 30, "9" * 5000, "NaN", "null", "true", "[]", "{}", "[[1]]", '"x"'),
    *('"', '""', '"\\ud800"', "²", "٣", "\0", "\n", ",", ";", "1,234", "participant", "session", "[" * 900 + "]" * 900),
]
TABLES = ("trials", "design", "covariates", "exclusions", "answers", "lottery", "key", "energy", "jspsych")
OTHERS = ("log", "debriefing", "jatos", "matlab", "workbook", "wording", "database")


def jspsych_trials(trials):
    for (participant, block), rows in trials.groupby(["participant", "block"]):
        design = rows.filter(regex="^(block|steps|planet.|noise)$").iloc[0].to_dict()
        steps = json.loads(rows[["step", "state", "action", "next_state", "rt"]].to_json(orient="records"))
        record = {"format": 1, "task": "noisy-jump", "participant": participant, "practice": False}
        yield {"stimulus": f"Block {block}; go, go", "foreplan_block": record | {"design": design, "steps": steps}}


@pytest.fixture(scope="module")
def tables(players):
    """For each kind of table: a sample, and the function that reads its file."""
    trials = players("Jörg", "b", blocks=2)
    people = pd.DataFrame({"participant": ["Jörg", "b"]})
    design = trials.query("step == 1 and participant == 'b'").rename(columns={"state": "start"})
    scales = ["motor", "non-planning", "attentional"] * 5
    energy = {"vpn": "Jörg", "response": [1, 0], "energy": [3, 4], "reward": [2, 3], "trial": [0, 1], "segment": 0}
    energy |= {"segment_after": 1, "index": [0, 1], "reaction_time": [0.5, 1.25]}
    blocks = pd.DataFrame(jspsych_trials(trials))

    def study(path):
        return foreplan.read(path.parent).trials

    return {
        "trials": (trials, study),
        "design": (design.filter(regex="^(block|steps|planet.|noise|start)$"), lambda path: read_design(path)[1]),
        "covariates": (
            people.assign(age=[20.5, 31], group=["a", "b"]),
            lambda path: foreplan.read(trials, covariates=path).trials,
        ),
        "exclusions": (people.head(1).assign(why="slept"), lambda path: foreplan.read(trials, exclude=path).trials),
        "answers": (
            people.assign(**{f"bis_{item}": [item % 4 + 1, "often"] for item in range(1, 16)}),
            lambda path: foreplan.score("bis15", path, key=KEY),
        ),
        "lottery": (
            people.assign(**{f"hl_{item}": ["AB"[item > 4], "A"] for item in range(1, 11)}),
            lambda path: foreplan.score("holt-laury", path),
        ),
        "key": (
            pd.DataFrame({"item": range(1, 16), "subscale": scales, "reversed": [True, False, False] * 5}),
            lambda path: pd.DataFrame(read_key(path)),
        ),
        "energy": (pd.DataFrame(energy), study),
        "jspsych": (blocks.assign(foreplan_block=blocks["foreplan_block"].map(json.dumps)), study),
    }


def workbook(frame):
    frame.to_excel(content := io.BytesIO(), index=False, startrow=2, startcol=1)
    return content.getvalue()


PADDING = "\t" * 6000 + "\r"
FORMS = {
    "german.csv": lambda frame: frame.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n").encode("cp1252"),
    "unicode.txt": lambda frame: frame.to_csv(sep="\t", index=False, lineterminator="\r\n").encode("utf-16"),
    "TITLED.CSV": lambda frame: f"sep=,\nStudy 2\n\n{frame.to_csv()}\n,,\n".encode("utf-8-sig"),
    "padded.tsv": lambda frame: (
        frame.to_csv(sep="\t", index=False, lineterminator="\r").replace("\r", PADDING).encode()
    ),
    "sheet.xlsx": workbook,
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_reads_the_same_however_it_was_saved(tables, kind, tmp_path):
    frame, read = tables[kind]
    frame.to_csv(path := tmp_path / "plain.csv", index=False)
    expected = read(path)
    for name, form in FORMS.items():
        if (kind, name) != ("jspsych", "sheet.xlsx"):
            path = path.rename(tmp_path / name)
            path.write_bytes(form(frame))
            pd.testing.assert_frame_equal(read(path), expected, obj=name)


def damaged(content, rng):
    if content.startswith(b"SQLite"):  # it would notice any change of length at once
        place = rng.choice([place for place, byte in enumerate(content) if byte])
        return content[:place] + rng.randbytes(1) + content[place + 1 :]
    for _ in range(rng.choice([1, 1, 2])):
        if rng.random() < 0.7:
            words = list(re.finditer(rb'\[[^][]*\]|"\w+"|[\w.]+' if rng.random() < 0.3 else rb"[\w.]+", content))
            start, end = rng.choice(words).span() if words else (0, 0)
            new = rng.choice(TOKENS).encode()
        else:
            start = rng.randrange(len(content) + 1)
            end = start + rng.choice([0, 1, 20, len(content)])
            new = rng.choice([b"", rng.randbytes(1), content[start:end] * 2])
        content = content[:start] + new + content[end:]
    return content


@pytest.mark.parametrize("kind", TABLES + OTHERS)
def test_damage_raises_nothing_but_input_errors(tables, kind, tmp_path, play, write_browser, write_matlab):
    trials, read = play(blocks=2), tables["trials"][1]
    if kind in TABLES:
        frame, read = tables[kind]
        frame.to_csv(path := tmp_path / "table.csv", index=False)
    elif kind == "matlab":
        path = write_matlab(tmp_path / "7.mat", trials)
    elif kind == "workbook":
        (path := tmp_path / "table.xlsx").write_bytes(workbook(trials))
    elif kind == "database":
        with closing(sqlite3.connect(path := tmp_path / "study.db")) as connection:
            connection.executescript((Path(__file__).parents[1] / "experiment/format-1.sql").read_text("utf-8"))
            connection.execute("PRAGMA journal_mode = DELETE")
    elif kind == "jatos":
        (tmp_path / "notes.txt").write_text("The data are in the foreplan_block column.")
        (path := tmp_path / "results.txt").write_text("\n".join(map(json.dumps, jspsych_trials(trials))))
    elif kind == "wording":
        path, read = tmp_path / "wording.toml", read_texts
        path.write_text(f'keys = ["m", "x"]\nbis15.items = {["item"] * 15}\nbis15.key = "{KEY}"\ndirection = "ltr"')
    else:
        path = write_browser(tmp_path, trials, wrapped=False)
        if kind == "debriefing":
            path = path.with_name("SAT_debriefing.json")
            path.write_text('{"move_key": "m", "planet_value_0": 0, "prob_target_miss": 50, "steps_planned": [2]}')
    content, rng, refusals = path.read_bytes(), random.Random(kind), []
    assert len(read(path))
    for _ in range(ROUNDS):
        path.write_bytes(damaged(content, rng))
        try:
            read(path)
        except InputError as error:
            refusals.append(str(error))
    assert all(0 < len(message) < 20_000 for message in refusals)
