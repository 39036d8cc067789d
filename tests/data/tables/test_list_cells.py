import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import foreplan
from foreplan import Column, Condition, InputError, Outcome, Part, Task, Transition
from foreplan.data import read_design
from foreplan.tasks.lists import as_tuples

ANY = Task("any", [0], ("a", "b"), (Column("items", list),), lambda *_: Transition([Outcome(0, 1)]))


def seen(*cells):
    design = read_design(pd.DataFrame({"steps": 1, "start": 0, "items": pd.Series(cells, dtype=object)}), ANY)[1]
    return [ANY.as_block(row)["items"] for row in design.to_dict("records")]


@pytest.mark.parametrize(
    ("meant", "cells"),
    [
        ((1, -4, 8.5), ["[1,-4,8.5]", " ( 1, −4, 8.50 ) ", "1,-4,8.5", "1 -4 8.5", "1; -4; 8.5", "1|-4|8.5"]),
        ((1, -4, 8.5), ["c(1, -4, 8.5)", "[ 1.  -4.\n 8.5]", "{1,-4,85e-1}", "[np.int64(1), -4, np.float64(8.5)]"]),
        ((1, -4, 8.5), [[1, -4, 8.5], (1.0, -4, 8.5), np.array([1, -4, 8.5]), [np.int8(1), -4, np.float32(8.5)]]),
        (((8, 4), (), (9,)), ["[[8,4],[],[9]]", "((8, 4), (), (9,))", "list(c(8,4), c(), c(9))", "[8 4] [] [9]"]),
        (((8, 4), (), (9,)), [[[8, 4], [], [9]], [np.array([8, 4]), (), range(9, 10)]]),
        (("red", "3_2", "a b"), ['["red","3_2","a b"]', "['red', '3_2', 'a b']", "red, 3_2, “a b”"]),
        ((5,), ["5", "[5]", "(5,)", 5, 5.0]),
        (((5,),), ["[[5]]", "[5],"]),
        ((), ["[]", "()", []]),
    ],
)
def test_every_spelling_is_the_same_list(meant, cells):
    assert list(map(repr, seen(*cells))) == [repr(meant)] * len(cells)


@given(
    st.lists(
        st.recursive(st.integers() | st.floats(-1e9, 1e9) | st.text("a,[ \"'\\é"), st.lists, max_leaves=6), max_size=4
    )
)
def test_any_list_comes_back(items):
    assert seen(items, json.dumps(items)) == [as_tuples(json.dumps(items))] * 2


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("[1, 2", "bracket that is not closed"),
        ("[1, 2)", r"has a \) out of place"),
        ("[1,,2]", "has a , out of place"),
        ("[1,5; 2,5]", "mixes separators"),
        ("1,5 2,5", "mixes separators"),
        ("[1, 4x]", "not a number"),
        ("[1, NA]", "has NA in place"),
        ("[1 2 ... 9]", "has ... in place"),
        ("1:3", "has 1:3 in place"),
        ("[1e999]", "finite number"),
        ("[" * 5000 + "]" * 5000, "nested more than 8"),
        ([1, np.nan], "has nan where"),
        ({1, 2}, "where a finite number, text or a list belongs"),
        (None, "a value is needed"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_doubtful_list_is_refused_with_its_place(cell, message):
    with pytest.raises(InputError, match=f"row 2, column items: .*{message}"):
        seen("[0]", cell)


def test_a_comma_may_be_a_decimal_mark(tmp_path):
    (path := tmp_path / "design.csv").write_text("steps;start;items\n1;0;1,5\n")
    with pytest.raises(InputError, match="one number or two"):
        read_design(path, ANY)


def test_a_list_in_a_column_of_numbers_says_how_to_declare_it():
    task = Task("any", [0], ("a", "b"), ("items",), ANY.rule)
    with pytest.raises(InputError, match=r'Column\("items", list\)'):
        read_design(pd.DataFrame({"steps": [1], "start": 0, "items": [[1, 2]]}), task)


def pays(block, step, state, action):
    assert isinstance(block["prizes"][0], tuple)
    return Transition([Outcome(state + 1, 1, block["prizes"][state][action == "b"])])


PRIZES = Task(
    "prizes",
    range(3),
    ("a", "b"),
    (Column("prizes", list), Column("ends", list, [2])),
    pays,
    condition=Condition("lead", ("a", "b"), lambda block: "ab"[block["prizes"][0][1] > block["prizes"][0][0]]),
    final=lambda block, state: state in block["ends"],
    draw_block=lambda rng: {"steps": 2, "start": 0, "prizes": rng.integers(0, 9, (2, 2))},
)


def test_lists_reach_every_function_and_survive_saving(tmp_path):
    def lead(block, state):
        return state < 2 and block["prizes"][state][1] - block["prizes"][state][0]

    def contrary(situation, action, values):
        return -99.0 * action * situation.cues["lead"]

    design = foreplan.design(PRIZES, 8, candidates=40)
    agent = "random" + Part("contrary", feature=contrary, cues={"lead": lead})
    foreplan.simulate(PRIZES, agent, 2, design=design).save(tmp_path)
    trials = foreplan.read(tmp_path / "trials.csv", task=PRIZES).trials
    prizes = np.array([json.loads(cell) for cell in trials["prizes"]])
    assert list(trials["prizes"].unique()) == list(design["prizes"])
    assert set(trials["ends"]) == {"[2]"}
    assert list(trials["reward"]) == list(prizes[np.arange(len(prizes)), trials["state"]].min(1))
    assert list(trials["lead"] == "b") == list(prizes[:, 0, 1] > prizes[:, 0, 0])
    with pytest.raises(InputError, match="prizes cannot be a predictor: it holds lists"):
        foreplan.fit(foreplan.read(trials, task=PRIZES), "full", "depth ~ prizes")
