"""`format-1/` is a fit and its trial table as the first release wrote them. Every version must open it as it is."""

import shutil
from pathlib import Path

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
