import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from foreplan.data import read, write_table
from foreplan.errors import InputError


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "list.csv").write_bytes(text.encode())
        return tmp_path / "list.csv"

    return write


@pytest.fixture(scope="module")
def table(players):
    return players("001", "020", "S3", blocks=1)


def column(study, name):
    return [None if pd.isna(value) else value for value in study.blocks[name]]


def test_covariates_join_despite_eaten_zeros(table, file):
    study = read(
        table.assign(group="x"), covariates=file("Subject;Group;age;sex\n20;NA;31,5;none\n1;2;40;f\n9;2;1;m\n")
    )
    assert column(study, "group") == ["2", "NA", None]
    assert column(study, "age") == [40, 31.5, None]
    assert column(study, "sex") == ["f", "none", None]
    assert "no row for 1 of the participants: S3" in study.notes[0]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "NA", "−2.5"], [1, None, -2.5]),
        (["1,234", "0,5", ""], [1.234, 0.5, None]),
        (["1,234", "2,000", "3"], [1.234, 2, 3]),
        (["1.234", "2.000", "3"], [1.234, 2, 3]),
        (["1.234,5", "2.000", "3"], [1234.5, 2000, 3]),
        (["1,234.5", "2,000", "1 000"], [1234.5, 2000, 1000]),
        (["none", "1", "2"], ["none", "1", "2"]),
        (["01", "02", "10"], ["01", "02", "10"]),
        (["Female", "female", "Female"], ["Female"] * 3),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["1_0", "2_0", "3_0"], ["1_0", "2_0", "3_0"]),
    ],
)
def test_values(table, file, cells, values):
    text = "ID;x\n" + "".join(f"{name};{cell}\n" for name, cell in zip(["1", "20", "s3"], cells, strict=True))
    assert column(read(table, covariates=file(text)), "x") == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('ID,pay\n1,"1,234"\n', "row 2, column pay: '1,234' could have decimals or thousands"),
        ("ID;pay;age\n1;1.234;20,5\n", "row 2, column pay: '1.234' could have decimals or thousands"),
        ("ID,age\n1,20\n1,21\n", "row 3, column participant: '1' has an earlier row"),
        ("ID,age\n1,20\n01,21\n", "01 and 1 could each be participant 001"),
        ("ID,age\n7,20\n", "none of its rows"),
        ("ID,noise\n1,20\n", "column noise: the trial table has its own use"),
        ("ID,subject,age\n1,1,20\n", "could each hold the IDs"),
        ("code,age\n1,20\n", "participant, ID or subject"),
    ],
)
def test_bad_covariates(table, file, text, message):
    with pytest.raises(InputError, match=f"list.csv.*{message}"):
        read(table, covariates=file(text))


def test_zeros_that_tell_people_apart(players, file):
    table = players("007", "7", blocks=1)
    assert column(read(table, covariates=file("ID,age\n7,20\n007,30\n")), "age") == [30, 20]
    assert read(table, exclude=["7"]).participants == ["007"]
    for option in ("covariates", "exclude"):
        with pytest.raises(InputError, match="7 could be 007 or 7"):
            read(table, **{option: file("ID,age\n7,20\n")})


def test_several_tables_and_reading_the_result_again(table, tmp_path):
    ages = [pd.DataFrame({"ID": [1.0], "age": 20}), pd.DataFrame({"age": [30]}, pd.Index(["020"], name="participant"))]
    study = read(table, covariates=ages)
    assert column(study, "age") == [20, 30, None]
    write_table(study.trials, tmp_path / "trials.csv")
    assert_frame_equal(read(tmp_path, covariates=ages).trials, study.trials)
    with pytest.raises(InputError, match="001 has 21"):
        read(tmp_path, covariates=ages[0].assign(age=21))


def test_covariates_per_session(play, file):
    table = pd.concat([play(seed=seed, blocks=1).assign(session=seed) for seed in (1, 2)])
    assert column(read(table, covariates=file("ID,session,dose\n7,2,50\n7,1,0\n")), "dose") == [0, 50]


@pytest.mark.parametrize(
    "text",
    [",ID\n0,001\n1,020\n", "1\n20\n99\n", "001, 020", "1 20", "# asleep\n1\n\n20 # ill\n", "id;why\n1;a\n20.0;b\n"],
)
def test_exclusion_files(table, file, text):
    study = read(table, exclude=file(text))
    assert study.participants == ["S3"]
    assert study.left_out == (("001", "on the exclusion list"), ("020", "on the exclusion list"))


def test_exclusions_in_a_workbook_or_an_array(table, tmp_path):
    pd.DataFrame([1, 20]).to_excel(tmp_path / "out.xlsx", index=False, header=False)
    for exclude in (tmp_path / "out.xlsx", np.array([1, 20])):
        assert read(table, exclude=exclude).participants == ["S3"]


@pytest.mark.parametrize("text", ["code,age\n1,20\n", "1 fell asleep\n"])
def test_exclusions_with_more_than_ids_need_a_header(table, file, text):
    with pytest.raises(InputError, match=r"list.csv.*header"):
        read(table, exclude=file(text))
