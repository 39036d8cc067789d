import json
import shutil

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import foreplan
from foreplan import InputError

HEADER = ["ID", *(f"lottery{item}" for item in range(1, 11))]
ROWS = [["001", *"AAAABBBBBB"], ["=1+1", *"AAAAAABBBB"], ["<b>", *"AAAAABBBB", ""]]
EARLIER = {"move": "M", "jump": "y", **{f"points_p{p}": f"{10 * p - 30:+}" for p in range(1, 6)}, "mcq": ["x"]}
EARLIER |= {f"target_p{planet}": target for planet, target in enumerate("545622", 1)}


def csv(path, rows, separator=",", encoding="utf-8"):
    path.write_text("".join(separator.join(row) + "\n" for row in rows), encoding=encoding)
    return path


def test_the_command_writes_covariates(command, tmp_path):
    def run(*options):
        return command("score", "holt-laury", answers, *options)

    answers, out = csv(tmp_path / "answers.csv", [HEADER, *ROWS]), tmp_path / "new" / "scores.csv"
    status, text = run("-o", out)
    assert (status, text.splitlines()[-1]) == (0, "  <b>: lottery10 is missing")
    assert "\n'=1+1," in out.read_text()
    trials = foreplan.simulate("noisy-jump", participants=3).study.trials
    names = dict(zip(trials["participant"].unique(), (row[0] for row in ROWS), strict=True))
    study = foreplan.read(trials.assign(participant=trials["participant"].map(names)), covariates=out)
    assert study.blocks.groupby("participant")["safe_choices"].first().dropna().to_dict() == {"001": 4, "=1+1": 6}
    assert run("-o", out)[0] == run("-o", answers, "--overwrite")[0] == run("-o", out, "--keys", "M,X")[0] == 2
    assert run("-o", out, "--overwrite")[0] == 0


def test_exports_give_the_same_scores(tmp_path):
    clean = foreplan.score("holt-laury", csv(tmp_path / "clean.csv", [HEADER, *ROWS]))
    labels = [["Response ID", "ID", *["Choose"] * 10], ['"{""ImportId"":""_recordId""}"', *["{}"] * 11]]
    qualtrics = [["ResponseId", *HEADER], *labels, *([f"R_{index}", *row] for index, row in enumerate(ROWS))]
    pd.DataFrame(ROWS[::2], columns=HEADER).to_excel(tmp_path / "book.xlsx", index=False)
    for path in (
        csv(tmp_path / "qualtrics.tsv", qualtrics, "\t", "utf-16"),
        csv(tmp_path / "titled.csv", [["Lottery"], [], HEADER, *ROWS, ROWS[0], []], ";", "utf-8-sig"),
    ):
        pd.testing.assert_frame_equal(foreplan.score("holt-laury", path), clean)
    assert foreplan.score("holt-laury", tmp_path / "book.xlsx")["safe_choices"].tolist() == [4, pd.NA]
    rows = [["id", "submitdate", "lastpage", "code", *HEADER[1:]], *([str(n), "", "1", *r] for n, r in enumerate(ROWS))]
    with pytest.raises(InputError, match="--id"):
        foreplan.score("holt-laury", csv(tmp_path / "lime.csv", rows))
    pd.testing.assert_frame_equal(foreplan.score("holt-laury", tmp_path / "lime.csv", id="code"), clean)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([HEADER, ROWS[0], ["001", *"ABBBBBBBBB"]], "row 3, column participant: '001' has an earlier row"),
        ([HEADER, ["", *"ABBBBBBBBB"]], "row 2, column participant"),
        ([HEADER], "no rows"),
        ([HEADER[:-1], ROWS[0][:-1]], "no 10 columns"),
        ([["name", *HEADER[1:]], ROWS[0]], "--id"),
    ],
)
def test_bad_tables_name_file_and_place(tmp_path, rows, message):
    with pytest.raises(InputError, match=f"bad.csv.*{message}"):
        foreplan.score("holt-laury", csv(tmp_path / "bad.csv", rows))


def play(folder, log, debriefing, seed=0):
    """A log of one block of three moves, and its debriefing."""
    record = {"startingPoints": 100, "planetConfigurations": [[3] * 6], "states": [[1, 2, 3, 4]], "points": [[100] * 3]}
    record["responses"] = {"actions": [[1, 1, 1]], "RT": [[900 + seed, 2000, 3000]]}
    later = log == "SAT_pruning.json"
    record |= {"NoisyPlanet": [6]} if later else {"conditions": {"noise": ["low"], "notrials": [3]}}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / log).write_text(json.dumps(record))
    if debriefing is not None:
        content = debriefing if isinstance(debriefing, bytes) else json.dumps({"data": json.dumps(debriefing)}).encode()
        (folder / ("SAT_debriefing.json" if later else "space_adventure_debrief-results.json")).write_bytes(content)


def test_debriefings_beside_the_logs(tmp_path):
    plain, swapped = "space_adventure_pd-results.json", "space_adventure_pd_inv-results.json"
    cases = [(plain, EARLIER), (swapped, EARLIER | {"target_p2": "2"}), (plain, None), (plain, b"{")]
    for index, (log, debriefing) in enumerate(cases):
        play(tmp_path / "logs" / f"0{index}", log, debriefing, index)
    study = foreplan.read(tmp_path / "logs")
    scores = study.blocks.filter(like="debrief_").fillna(-1)
    assert scores.to_numpy().tolist() == [[2, 5, 6], [0, 5, 5], [-1] * 3, [-1] * 3]
    assert "03" in study.notes[1].rpartition("could not be used")[2]
    assert len(study.inputs) == 6
    with pytest.warns(UserWarning, match="not valid JSON"):
        table = foreplan.score("debriefing", tmp_path / "logs")
    assert table[scores.columns].to_numpy().tolist() == scores[:2].to_numpy().tolist()
    own = foreplan.read(tmp_path / "logs", covariates=table.assign(debrief_keys=7))
    assert own.blocks["debrief_keys"].dropna().tolist() == [7, 7]
    study.save(tmp_path / "checked")
    pd.testing.assert_frame_equal(foreplan.read(tmp_path / "checked").trials, study.trials)


def test_each_session_has_its_own_debriefing(tmp_path):
    for index, session in enumerate(("t1", "t2")):
        answers = {"move_key": "M", "steps_planned": index + 1, "risk_taking": ["cautious"], "prob_target_miss": 50}
        play(tmp_path / session / "07", "SAT_pruning.json", answers, index)
    blocks = foreplan.read(tmp_path, sessions=True).blocks
    assert blocks[["reported_depth", "reported_risk", "debrief_miss"]].to_numpy().tolist() == [
        [1, "cautious", 1],
        [2, "cautious", 1],
    ]
    assert "debrief_keys" not in blocks


ANYTHING = st.recursive(st.none() | st.floats() | st.integers() | st.text() | st.just("\ud800"), st.lists, max_leaves=3)
QUESTIONS = st.sampled_from([*EARLIER, "move_key", "steps_planned", "prob_target_miss", "correct_move_key", "data"])


@given(st.binary() | ANYTHING | st.dictionaries(QUESTIONS, ANYTHING))
def test_no_debriefing_stops_the_reading(tmp_path_factory, debriefing):
    folder = tmp_path_factory.mktemp("logs")
    play(folder / "01", "SAT_pruning.json", debriefing)
    assert len(foreplan.read(folder).trials) == 3
    shutil.rmtree(folder)


@pytest.mark.filterwarnings("ignore:Not scored")
def test_the_real_debriefings(shared):
    scores = foreplan.score("debriefing", shared / "data/browser")
    assert (len(scores), scores["debrief_keys"].min()) == (181, 2)
    # Tallied from the files' raw answers.
    assert scores.filter(like="right_planet").sum().tolist() == [176, 178, 179, 178, 179]
    assert scores.filter(like="right_target").sum().tolist() == [173, 154, 171, 174, 166, 172]
