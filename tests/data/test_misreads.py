"""Files that could pass for something else, and what must stay out of results."""

import json

import openpyxl
import pandas as pd
import pytest

from foreplan import InputError, read
from foreplan.model.regression import make_regression

IDS = [f"{number:03}" for number in range(1, 7)]


@pytest.fixture(scope="module")
def trials(players):
    return players(*IDS, blocks=1)


@pytest.fixture
def file(tmp_path):
    def write(text, name="table.csv"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write


def regress(trials, values, **options):
    study = read(trials, covariates=pd.DataFrame({"participant": IDS, "x": values, "mail": "a@b"}), **options)
    return make_regression(study, ["depth ~ x"], [])


def result(trials, participant, csv=False, **more):
    rows = trials[trials["participant"] == participant]
    record = {"format": 1, "task": "noisy-jump", "participant": participant, "practice": False}
    record["design"] = rows.filter(regex="^(block|steps|planet.|noise)$").iloc[0].to_dict()
    record["steps"] = json.loads(rows[["step", "state", "action", "next_state", "rt"]].to_json(orient="records"))
    if csv:
        return pd.DataFrame([more | {"foreplan_block": json.dumps(record)}]).to_csv(index=False)
    return json.dumps([more | {"foreplan_block": record}])


def test_joined_results_each_have_their_own_format(trials, file):
    parts = ["consent given", result(trials, "001"), result(trials, "002", True, note="a\n[1]"), result(trials, "001")]
    parts += [result(trials, "003", True), result(trials, "004")[:-90], result(trials, "005", True)[:-90]]
    study = read(file(" \n".join([*parts, result(trials, "006")])), skip_damaged=True)
    assert study.trials["rt"].tolist() == trials["rt"][~trials["participant"].isin(["004", "005"])].tolist()
    assert [each.participant for each in study.left_out] == ["004", "005"]


def test_jatos_folders_are_no_groups_and_archives_are_named(trials, file, tmp_path):
    for name in IDS[:2]:
        file(result(trials, name), f"study_result_9{name}/comp-result_7{name}/data.txt")
    assert "group" not in read(tmp_path).trials
    with pytest.raises(InputError, match="Unzip"):
        read(file("PK", "jatos.zip"))


@pytest.mark.parametrize("other", ["submitdate", "site"])
def test_a_running_number_is_no_id(trials, file, other):
    path = file(f"id,{other},code,age\n" + "".join(f"{n},a,00{7 - n},{70 - 10 * n}\n" for n in range(1, 7)) + "7,,,?!")
    with pytest.raises(InputError, match="--id"):
        read(trials, covariates=path)
    assert read(trials, covariates=path, id="code").blocks["age"].tolist() == [10, 20, 30, 40, 50, 60]


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_row_names_of_r(trials, file, separator):
    text = trials.set_axis(range(1, len(trials) + 1)).to_csv(sep=separator, index_label=False)
    pd.testing.assert_frame_equal(read(file(text + " \n")).trials, read(trials).trials)


def test_milliseconds(trials):
    with pytest.raises(InputError, match="milliseconds"):
        read(trials.assign(rt=trials["rt"].mask(trials["participant"] == "002", trials["rt"] * 1000)))
    stated = trials.drop(columns="rt").assign(rt_ms=trials["rt"] * 1000)
    assert read(stated).trials["rt"].tolist() == pytest.approx(trials["rt"].tolist())


def test_eaten_zeros_make_nobody_new(trials, file, tmp_path):
    file(trials.to_csv(index=False))
    trials.astype({"participant": int}).to_excel(tmp_path / "copy.xlsx", index=False)
    assert read(tmp_path).blocks["participant"].tolist() == IDS


@pytest.mark.parametrize("rows", ["exclusion\n1,yes\n2,no", "Exclude?\n1,x\n2,", "status\n1,excluded\n2,keep"])
def test_verdicts(trials, file, rows):
    assert read(trials, exclude=file(f"ID,{rows}")).participants == IDS[1:]


def test_unclear_verdicts_and_uncalculated_formulas_are_refused(trials, file, tmp_path):
    with pytest.raises(InputError, match="column bad: it is not clear"):
        read(trials, exclude=file("ID,bad\n1,yes\n2,no"))
    book = openpyxl.Workbook()
    for row in (["ID", "age"], [1, "=20+1"]):
        book.active.append(row)
    book.save(tmp_path / "people.xlsx")
    with pytest.raises(InputError, match="cell B2: its formula has no stored value"):
        read(trials, covariates=tmp_path / "people.xlsx")


@pytest.mark.parametrize("code", [999, -99, -1])
def test_missing_codes(trials, code):
    ages = [20, 31, code, 45, 50, 64]
    with pytest.raises(InputError, match=f"x is {code} for participant 003"):
        regress(trials, ages)
    assert regress(trials, ages, missing=code).study.left_out == (("003", "no value for x"),)
    assert regress(trials, ages, missing="x=").study.participants == IDS


def test_what_a_predictors_values_imply(trials):
    assert "value 310 of participant 002" in regress(trials, [20, 310, 38, 45, 50, 64]).notes[0]
    assert regress(trials, [20, 31, 38, 45, 50, 64]).notes == ()
    assert "values 1, 2, 3, and was taken as a scale" in regress(trials, [1, 2, 3] * 2).notes[0]
    assert [each.levels for each in regress(trials, [0, 5] * 3).predictors.values()] == [("0", "5")]


def test_only_named_columns_and_no_outer_path_are_stored(trials, file, tmp_path):
    assert {"x", "mail"} & set(regress(trials, range(6)).study.trials) == {"x"}
    file(trials.assign(ip="203.0.113.1").to_csv(index=False), "logs/table.csv")
    file("not a log", "logs/9/SAT_pruning.json")
    people = file("ID,age,mail,bis15_total\n1,20,a@b,30\n")
    study = read(tmp_path / "logs", covariates=people, keep="age", skip_damaged=True)
    assert tmp_path.name not in repr([study.inputs, study.options, study.notes, study.left_out])
    assert people in study.sources
    study.save(tmp_path / "out")
    assert set(pd.read_csv(tmp_path / "out/trials.csv")) - set(trials) == {"age", "bis15_total"}
