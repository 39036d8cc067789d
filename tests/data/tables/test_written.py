import csv

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from foreplan.data import read, read_written, write_table
from foreplan.data.tables.written import text_columns
from foreplan.errors import InputError

TEXT = st.text("'=+-@ \t\r\n\",0aé", min_size=1, max_size=4) | st.sampled_from(["NA", "none", "007", "True"])
ROW = st.tuples(st.none() | TEXT, st.floats(), st.integers(-(2**62), 2**62), st.booleans())


@settings(max_examples=60)
@given(rows=st.lists(ROW, min_size=1, max_size=4))
@example(rows=[("a\rb", 0.1 + 0.2, 0, True), ("'=1", 1.0, -1, False)])
def test_read_written_undoes_write_table(tmp_path_factory, rows):
    frame = pd.DataFrame(rows, columns=["=id", "x", "n", "flag"]).astype({"=id": "str"})
    path = tmp_path_factory.mktemp("out") / "table.csv"
    write_table(frame, path)
    assert_frame_equal(read_written(path, ["=id", "absent"]), frame, check_exact=True)


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_table(pd.DataFrame({"@who": ["=1+1", "-x", "007"], "n": [-1.5, 2, None]}), tmp_path / "table.csv")
    rows = list(csv.reader((tmp_path / "table.csv").read_text().splitlines()))
    assert rows == [["'@who", "n"], ["'=1+1", "-1.5"], ["'-x", "2.0"], ["007", ""]]


def test_a_study_survives_writing(tmp_path, players):
    table = players("'=1", "-5", "007", "<script>", "=1+1", "NA", task="uncertain-planet")
    table.loc[3, ["action", "next_state"]] = None
    trials = read(table.assign(group="none", rt=table["rt"] / 3, answer="'@home")).trials
    assert trials["participant"].tolist() == table["participant"].tolist()
    assert set(trials["answer"]) == {"'@home"}
    write_table(trials, tmp_path / "trials.csv")
    assert_frame_equal(read(tmp_path).trials, trials, check_exact=True)
    assert_frame_equal(read_written(tmp_path / "trials.csv", ["participant"]), trials, check_exact=True)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv"):
        read_written(tmp_path / "gone.csv", [])


@pytest.mark.parametrize("dtype", ["boolean", object, "category"])
def test_truth_values_are_written_as_r_spells_them(tmp_path, dtype):
    frame = pd.DataFrame({"a": [True, False, True], "b": pd.array([False, None, True], dtype), "c": "True"})
    write_table(frame, tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text() == "a,b,c\nTRUE,FALSE,True\nFALSE,,True\nTRUE,TRUE,True\n"
    assert_frame_equal(read_written(tmp_path / "table.csv", text_columns(frame)), frame.astype({"b": "boolean"}))
