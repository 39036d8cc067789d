"""`format-1/` is a fit as the first release wrote it. Every version must open it as it is."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import foreplan

STORED = Path(__file__).parent / "format-1"


def test_the_fit_loads_whole():
    fit = foreplan.load(STORED)
    assert (fit.run["format"], fit.converged) == (1, True)
    for path in STORED.glob("*.csv"):
        assert len(fit.table(path.stem)) == len(path.read_text("utf-8").splitlines()) - 1
    assert fit.participants["participant"].tolist() == ["p001", "p002", "p003", "p004"]
    assert fit.participants["depth"].tolist() == pytest.approx([1.793714, 1.698526, 2.226993, 2.134218], abs=1e-6)
    assert fit.effects.loc[0, ["outcome", "level", "reference"]].tolist() == ["depth", "B", "A"]
    assert fit.effects.loc[0, "estimate"] == pytest.approx(0.240410, abs=1e-6)
    beta = fit.posteriors["pruning"]["posterior"]["beta"]
    assert dict(beta.sizes) == {"chain": 2, "draw": 75, "participant": 4}
    assert float(beta.sel(participant="p003").mean()) == pytest.approx(2.890762, abs=1e-5)


def test_the_trial_table_is_read():
    study = foreplan.read(STORED / "trials.csv")
    assert (study.task.name, len(study.trials), study.left_out) == ("noisy-jump", 144, ())
    second = study.trials.loc[1, ["participant", "group", "noise", "state", "action", "next_state", "reward"]]
    assert second.tolist() == ["p001", "A", "low", 1, "move", 2, 20]


def test_the_report_is_rebuilt(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "fit")
    page = foreplan.report(folder).read_text("utf-8")
    assert "p004" in page
    assert "R-hat is at most 1.071" in page
    assert (folder / "figures/participants.svg").is_file()
    assert foreplan.load(folder).participants.equals(foreplan.load(STORED).participants)


TIED = [
    path.name for path in sorted(STORED.glob("*.csv")) if path.stem not in ("conditions", "reliability", "statistics")
]


@pytest.mark.parametrize(
    ("damage", "names"),
    [
        (lambda text: text[:-3], sorted(path.name for path in STORED.glob("*.csv"))),
        (lambda text: text.replace(",", ";"), sorted(path.name for path in STORED.glob("*.csv"))),
        (lambda text: "".join(text.splitlines(keepends=True)[: text.count("\n") // 2]), TIED),
    ],
    ids=["cut in a line", "semicolons", "cut after a line"],
)
def test_a_damaged_table_is_named(tmp_path, damage, names):
    folder = shutil.copytree(STORED, tmp_path / "fit")
    for name in names:
        (folder / name).write_text(damage((STORED / name).read_text("utf-8")), "utf-8")
        with pytest.raises(foreplan.InputError, match=name):
            foreplan.load(folder)
        shutil.copy(STORED / name, folder)


@pytest.mark.parametrize(
    ("name", "column"),
    [("participants", "beta"), ("blocks", "depth"), ("population", "estimate"), ("effects", "estimate")],
)
def test_a_table_from_another_run_is_named(tmp_path, name, column):
    folder, table = shutil.copytree(STORED, tmp_path / "fit"), pd.read_csv(STORED / f"{name}.csv")
    table.assign(**{column: table[column] + 0.001}).to_csv(folder / f"{name}.csv", index=False)
    with pytest.raises(foreplan.InputError, match=f"{name}.csv.* disagree"):
        foreplan.load(folder)


def test_the_fit_is_replaced_when_asked(saved, tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "fit")
    with pytest.raises(foreplan.InputError, match="--overwrite"):
        saved[0].save(folder)
    saved[0].save(folder, overwrite=True)
    assert foreplan.load(folder).findings == saved[0].findings


def test_a_simulation_without_a_list_of_its_files_is_replaced_when_asked(tmp_path):
    design = foreplan.built_in_design("noisy-jump").head(2)
    foreplan.simulate(participants=1, design=design).save(tmp_path)
    (tmp_path / ".foreplan.json").unlink()
    foreplan.simulate(participants=2, design=design).save(tmp_path, overwrite=True)
    assert len(foreplan.read(tmp_path).participants) == 2
