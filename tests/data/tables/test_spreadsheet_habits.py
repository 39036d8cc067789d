"""What people and their programs do to tables, which must neither change a result nor cost much."""

import io
import json
import subprocess
import sys
import tracemalloc
import zipfile

import openpyxl
import pandas as pd
import pytest

import foreplan
from foreplan import InputError, read
from foreplan.data import limits
from foreplan.data.questionnaires.bis15_key import read_key


@pytest.fixture(scope="module")
def trials(players):
    return players("p1", "p2", "p3", blocks=1)


@pytest.fixture
def file(tmp_path):
    def write(text):
        (path := tmp_path / "table.csv").write_text(text)
        return path

    return write


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in (["ID", "group", "age"], ["p1", "HC", 20], ["p2", None, None], ["p3", "AUD", 40]):
        book.active.append(row)
    return book


def values(trials, covariates, name):
    return [None if pd.isna(own) else own for own in read(trials, covariates=covariates).blocks[name]]


@pytest.mark.parametrize(
    ("text", "second"),
    [
        ('"ID","sex"\n"p1","f"\n"p2",NA\n"p3","m"', None),
        ("ID,sex,age\np1,f,NA\np2,NA,30\np3,m,40", None),
        ("ID,sex\np1,f\np2,#N/A\np3,m", None),
        ('"ID","sex"\n"p1","f"\n"p2","NA"\n"p3","m"', "NA"),
        ("ID,sex,age\np1,f,\np2,NA,30\np3,m,40", None),
        ("ID,sex\np1,f\np2,n/a\np3,m", None),
        ("ID,sex\np1,f\np2,.\np3,m", None),
    ],
)
def test_a_programs_mark_for_missing_text_is_no_level(trials, file, text, second):
    assert values(trials, file(text), "sex") == ["f", second, "m"]


def test_merged_cells_stand_for_all_their_rows_and_far_formatting_for_nothing(trials, book, tmp_path):
    book.active.merge_cells("B2:B3")
    book.active["XFD2"].number_format = book.active["IV200000"].number_format = "0.0"
    book.save(path := tmp_path / "people.xlsx")
    assert values(trials, path, "group") == ["HC", "HC", "AUD"]
    assert values(trials, path, "age") == [20, None, 40]


def test_a_workbooks_empty_cells_count_towards_its_limit(trials, book, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_CELLS", 1000)
    book.active["XFD100"] = 1
    book.save(path := tmp_path / "people.xlsx")
    with pytest.raises(InputError, match="more than 1,000 cells"):
        read(trials, covariates=path)


def test_one_wide_row_does_not_widen_the_others(trials, file):
    path = file("ID,age\np1,20" + "," * 4000 + "\n" + "p2,30\n" * 2000)
    assert values(trials, path, "age") == [20, 30, None]
    tracemalloc.start()
    read(trials, covariates=path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * limits.MB


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ID,a\np1," + "x" * (limits.CELL_CHARACTERS + 1), r"limit \(131072\)"),
        ("ID,a\np1," + "," * (limits.LINE_MB * limits.MB), "16 MB in a line"),
    ],
    ids=["cell", "line"],
)
def test_an_enormous_cell_or_line_is_refused(trials, file, text, message):
    with pytest.raises(InputError, match=message):
        read(trials, covariates=file(text))


def test_jspsych_steps_with_ever_new_fields_are_refused(file):
    record = {"format": 1, "task": "noisy-jump", "participant": "a", "practice": False, "design": {}}
    record["steps"] = [{f"field{number}": 1} for number in range(limits.COLUMNS + 1)]
    with pytest.raises(InputError, match="more than 5,000 columns"):
        read(file(json.dumps({"foreplan_block": record})))


@pytest.mark.parametrize(
    "text",
    ["ID,Exclude\np1,no\np2,yes\np3,", "ID;included\np1;1\np2;0\np3;1", "ID,excluded\np2,slept", "p2 # slept\np9 left"],
)
def test_exclusions_follow_a_column_of_verdicts(trials, file, text):
    assert list(read(trials, exclude=file(text)).participants) == ["p1", "p3"]


@pytest.mark.parametrize("text", ["p2 fell asleep", "p2 p3", "ID\np1\nP2(late)", "ID\np2 # slept"])
def test_an_excluded_id_with_a_remark_does_not_stay_in_the_study(trials, file, text):
    with pytest.raises(InputError, match="is more than the ID p2"):
        read(trials, exclude=file(text))


def test_a_key_whose_only_marks_are_dashes_is_ambiguous(file):
    rows = "".join(f"{item},motor,{'-' * (item == 2)}\n" for item in range(1, 16))
    with pytest.raises(InputError, match="row 3, column reversed: '-' could mean reversed or not"):
        read_key(file("item,subscale,reversed\n" + rows))


@pytest.mark.parametrize("blocks", [2, 4])
def test_matlabs_running_backup_is_nobody_and_makes_nobody_a_copy(tmp_path, play, write_matlab, blocks):
    write_matlab(tmp_path / "part_7_01-Jan-2020.mat", play())
    backup = write_matlab(tmp_path / "tmpdata.mat", play(blocks=blocks))
    for paths in (tmp_path, list(tmp_path.iterdir())):
        study = read(paths)
        assert (list(study.participants), study.left_out) == (["7"], ())
        assert "tmpdata.mat was not used" in study.notes[-1]
    assert list(read(backup).participants) == ["tmpdata"]


def test_a_workbook_without_styles_is_read_quietly_by_the_command_alone(tmp_path):
    design = foreplan.built_in_design("noisy-jump").head(2)
    foreplan.simulate(participants=1, design=design).study.trials.to_excel(styled := io.BytesIO(), index=False)
    with zipfile.ZipFile(styled) as source, zipfile.ZipFile(path := tmp_path / "bare.xlsx", "w") as bare:
        for name in source.namelist():
            bare.writestr(name, "<styleSheet/>" if name == "xl/styles.xml" else source.read(name))
    with pytest.warns(UserWarning, match="no stylesheet"):  # the host's filters decide
        foreplan.read(path)
    script = "from foreplan.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "check", path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
