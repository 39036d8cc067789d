import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from foreplan.data import limits, read, read_design, study_from_table, write_table
from foreplan.errors import InputError
from foreplan.tasks import Column, Condition, Outcome, Task, Transition

SAVED = {
    "plain": lambda table: table.to_csv(index=False).encode(),
    "row numbers": lambda table: table.to_csv().encode(),
    "German Excel": lambda table: table.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n").encode(
        "cp1252"
    ),
    "Unicode text": lambda table: table.to_csv(index=False, sep="\t").encode("utf-16"),
    "marked": lambda table: table.to_csv(index=False).replace("-", "−").encode("utf-8-sig"),
    "old Mac": lambda table: table.to_csv(index=False, lineterminator="\r").encode(),
    "titled": lambda table: f"Study 5; wave 1\n\n{table.to_csv(index=False, lineterminator=chr(10) * 2)},,,\n".encode(),
    "typed": lambda table: (
        table.rename(columns={"participant": "Subject", "next_state": " Next State", "planet1": "Planet 1", "rt": "RT"})
        .assign(action=table["action"].str.upper() + " ", state=table["state"] * 1.0)
        .to_csv(index=False)
        .encode()
    ),
}


@pytest.fixture
def table(players):
    return players("007", "NA").assign(site="Zürich", mood=np.arange(24) / 4)


@pytest.mark.parametrize("how", SAVED)
def test_files_as_people_save_them(tmp_path, table, how):
    (tmp_path / "data.csv").write_bytes(SAVED[how](table))
    assert_frame_equal(read(tmp_path).trials, table)


def test_workbook(tmp_path, table):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as book:
        pd.DataFrame({"note": ["see the next sheet"]}).to_excel(book, sheet_name="About")
        table.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        for (cell,) in book.sheets["Data"]["B4:B15"]:
            cell.value, cell.number_format = 7, "000"
    assert_frame_equal(read(tmp_path).trials, table)
    book = openpyxl.load_workbook(tmp_path / "data.xlsx")
    book.copy_worksheet(book["Data"])
    book.save(tmp_path / "data.xlsx")
    with pytest.raises(InputError, match="sheets Data and Data Copy"):
        read(tmp_path / "data.xlsx")


@given(order=st.permutations(range(24)))
def test_row_order_does_not_matter(players, order):
    table = players("10", "9")
    assert_frame_equal(study_from_table(table.iloc[order]).trials, table)


def test_defaults_and_the_derived_condition(play):
    game = play(task="uncertain-planet", steps=(2, 3), blocks=20)
    study = study_from_table(game.drop(columns=["steps", "move_cost", "jump_cost"]).assign(group="", session=None))
    assert_frame_equal(study.trials.drop(columns="replanning"), game)
    distance = (study.blocks["uncertain_planet"] - study.blocks["start"]) % 6
    levels = {0: "none", 1: "high", 2: "high", 3: "medium", 4: "medium", 5: "none"}
    assert study.blocks["replanning"].tolist() == distance.map(levels).tolist()
    with pytest.raises(InputError, match="replanning is 'low', but the task's rules give"):
        study_from_table(game.assign(replanning="low"))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("action", "hop", "row 6, column action: 'hop' is not one of move, jump"),
        ("state", 0, "row 6, column state: '0' is not one of"),
        ("participant", "", "row 6, column participant: a value is needed"),
        ("block", 1.5, "row 6, column block: '1.5' is not a whole number"),
        ("steps", 101, "row 6, column steps: '101' is not a whole number from 1 to 100"),
        ("step", 1, "block 2, step 1: this step is there twice"),
        ("block", 9, "block 2, step 3: step 2 is missing"),
        ("planet3", 15, "row 6, block 2, step 2: planet3 changes within the block"),
        ("jump_cost", None, "row 6, column jump_cost: a value is needed"),
        ("reward", 3, "row 6, block 2, step 2: the points change by 3"),
        ("rt", "fast", "row 6, column rt: 'fast' is not a number"),
        ("rt", -1, "row 6, column rt: '-1' is negative"),
        ("mood", "about 3", "row 6, column mood: 'about 3' is not a number"),
        ("group", "b", "participant 007 is in two groups"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, table, column, value, message):
    table = table.assign(group="a").astype(object)
    table.loc[4, column] = value
    table.to_csv(tmp_path / "data.csv", index=False)
    with pytest.raises(InputError, match=f"data.csv.*{message}"):
        read(tmp_path / "data.csv")


def test_a_missing_state_follows_from_the_step_before_or_is_named(table):
    pd.testing.assert_frame_equal(read(table.assign(state=table["state"].drop(4))).trials, read(table).trials)
    with pytest.raises(InputError, match="block 2, step 1: the state is missing"):
        read(table.assign(state=table["state"].drop(3)))


def test_steps_must_join_up(play):
    game = play(jumping=0).drop(columns="reward")
    game.loc[2, ["state", "next_state"]] = game.loc[2, ["state", "next_state"]] % 6 + 1
    with pytest.raises(InputError, match=r"block 1, step 3: the state is ., but the step before ended at"):
        study_from_table(game)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-22], "row 25: it has 1. cells, and the header 20"),
        (lambda text: text.replace("0.25", "0,25"), "row 3: it has 21 cells"),
        (lambda text: text.replace("0.25", '"0.25'), "unclosed quote"),
        (lambda text: text.replace("noise", "weather"), "no column uncertain_planet or noise"),
        (lambda text: text.replace("mood", "uncertain_planet"), "different tasks"),
        (lambda text: text.replace("mood", "Block"), "two columns are named block"),
        (lambda text: text.replace("planet4", "p4"), "no column planet4"),
        (lambda text: text.split("\n")[0], "no rows"),
        (lambda text: "", "header"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, table, change, message):
    (tmp_path / "data.csv").write_bytes(change(table.to_csv(index=False, lineterminator="\n")).encode())
    with pytest.raises(InputError, match=f"data.csv.*{message}"):
        read(tmp_path / "data.csv")


@pytest.mark.parametrize(("limit", "message"), [("ROWS", "rows"), ("COLUMNS", "columns"), ("CELLS", "cells")])
@pytest.mark.parametrize("name", ["data.csv", "data.xlsx"])
def test_limits(tmp_path, table, monkeypatch, limit, message, name):
    (table.to_csv if name == "data.csv" else table.to_excel)(tmp_path / name, index=False)
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(InputError, match=f"more than 10 {message}"):
        read(tmp_path / name)


@given(
    place=st.integers(0, 400), cut=st.integers(0, 9), inserted=st.binary(max_size=3) | st.sampled_from([b'"', b"\n"])
)
def test_a_mangled_file_is_read_or_refused_by_name(tmp_path_factory, play, place, cut, inserted):
    content, path = play(blocks=2).to_csv(index=False).encode(), tmp_path_factory.mktemp("table") / "data.csv"
    path.write_bytes(content[:place] + inserted + content[place + cut :])
    try:
        explained = len(read(path).trials) in (5, 6)
    except InputError as error:
        explained = "data.csv" in str(error)
    assert explained


def test_missed_responses(play):
    game = play()
    table = game.astype({"state": "Int64"})
    table.loc[[0, 4, 5], ["action", "next_state"]] = None
    table.loc[[4, 5], "state"] = None
    table.loc[6, "action"] = None
    table.loc[[9, 11], "next_state"] = None
    trials = study_from_table(table).trials
    assert np.flatnonzero(trials["action"].isna()).tolist() == [0, 4, 5, 6]
    assert np.flatnonzero(trials["next_state"].isna()).tolist() == [0, 4, 5, 11]
    assert trials["state"][4] == trials["state"][5] == game["next_state"][3]
    assert trials["next_state"][9] == game["next_state"][9]


def test_someone_without_a_response_is_left_out(table):
    table.loc[table["participant"] == "NA", "action"] = None
    assert study_from_table(table).left_out == (("NA", "no responses"),)


def test_identical_agents_are_copies_only_with_response_times(play):
    table = pd.concat([play("a"), play("b"), play("c", seed=1)])
    assert study_from_table(table).participants == ["c"]
    assert study_from_table(table.drop(columns="rt")).participants == ["a", "b", "c"]
    assert study_from_table(table.assign(rt=np.nan)).participants == ["a", "b", "c"]


@pytest.mark.parametrize(("blocks", "kept"), [("2-3", [2, 3]), ("4, 1–2", [1, 2, 4]), (range(3, 99), [3, 4])])
def test_chosen_blocks_keep_their_numbers(play, blocks, kept):
    assert read(play(), blocks=blocks).blocks["block"].tolist() == kept


def test_blocks_that_someone_lacks(play):
    study = read(pd.concat([play("a"), play("b", 1, blocks=2)]), blocks="3-4")
    assert study.left_out == (("b", "no responses in blocks 3-4"),)


@pytest.mark.parametrize("blocks", ["3-1", "0-2", "a", "", "1-99999999999", [], [1.5], "50-60"])
def test_bad_blocks(play, blocks):
    with pytest.raises(InputError, match=r"(?i)blocks"):
        read(play(), blocks=blocks)


def test_design(tmp_path, play):
    blocks = study_from_table(play(task="uncertain-planet")).blocks
    names = ["block", "steps", *(f"planet{planet}" for planet in range(1, 7)), "uncertain_planet"]
    write_table(blocks[[*names, "start"]].assign(kind="none")[::-1], tmp_path / "design.csv")
    task, design = read_design(tmp_path / "design.csv")
    assert task.name == "uncertain-planet"
    assert_frame_equal(design, blocks[[*names, "move_cost", "jump_cost", "start", "replanning"]].assign(kind="none"))
    assert_frame_equal(read_design(design.drop(columns="block"))[1], design)
    for change, message in [({"block": 1}, "twice"), ({"start": 7}, "column start"), ({"replanning": "x"}, "rules")]:
        with pytest.raises(InputError, match=message):
            read_design(design.assign(**change))


def test_a_task_of_ones_own(tmp_path):
    def rule(block, step, room, action):
        if action == "rest":
            return Transition([Outcome(room, 1, step)])
        return Transition([Outcome("attic", 1, block["prize"])], cost=1) if room == "hall" else None

    stakes = Condition("stakes", ("low", "high"), lambda block: "high" if block["prize"] > 3 else "low")
    task = Task("house", ("hall", "attic"), ("rest", "climb"), (Column("prize"),), rule, 1, stakes, step_dependent=True)
    text = "ID,block,step,prize,state,action,next_state,reward\n"
    text += "a,1,1,4.5,hall,climb,attic,3.5\na,1,2,4.5,attic,rest,attic,1\n"
    (tmp_path / "house.csv").write_text(text)
    trials = read(tmp_path, task=task).trials
    assert trials[["stakes", "state", "steps"]].to_numpy().tolist() == [["high", "hall", 2], ["high", "attic", 2]]
    assert read_design(pd.DataFrame({"steps": [2], "prize": 1, "start": "Hall"}), task)[1]["stakes"].tolist() == ["low"]
    (tmp_path / "house.csv").write_text(text.replace("rest", "climb"))
    with pytest.raises(InputError, match="step 2: climb from attic is not available"):
        read(tmp_path, task=task)
