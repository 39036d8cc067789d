import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import foreplan
from foreplan import InputError
from foreplan.agents import make_agent
from foreplan.fitting import resuming, scheduling
from foreplan.fitting import running as fitting
from foreplan.fitting.provenance import code_hashes

PROMISED = {
    "blocks": "strategy participant block p_depth1 p_depth2 p_depth3 depth",
    "participants": "strategy participant group depth depth_sd beta theta kappa alpha nll rho2 bic elpd at_chance "
    "relative_performance",
    "population": "strategy parameter statistic estimate se low high ess r_hat",
    "effects": "strategy outcome term level reference estimate low high",
    "comparison": "strategy elpd elpd_diff elpd_diff_se bic delta_bic evidence frequency exceedance",
}
QUICK = {"formula": "depth ~ 1", "min_ess": 50, "max_r_hat": 1.1}


@pytest.fixture(scope="module")
def study():
    design = foreplan.built_in_design("noisy-jump").head(60)
    return foreplan.simulate(None, "pruning+spent", 12, design=design, set={"beta": 3}).study


def test_the_files_have_the_promised_columns(saved):
    fit, folder = saved
    for name, columns in PROMISED.items():
        table = pd.read_csv(folder / f"{name}.csv")
        assert set(columns.split()) <= set(table)
        assert list(table["strategy"].unique()) == ["pruning", "full"]
    run = json.loads((folder / "run.json").read_text())
    assert {"format", "converged", "left_out", "options", "seed", "versions", "inputs", "timings"} <= set(run)
    assert [person["participant"] for person in run["left_out"]] == ["p013"]
    shares = fit.blocks[["p_depth1", "p_depth2", "p_depth3"]]
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_allclose(shares @ [1, 2, 3], fit.blocks["depth"])
    assert not list(folder.glob(".*"))


def test_a_fit_loads_as_it_was_saved(saved, awkward_names, tmp_path):
    fit, folder = saved
    loaded = foreplan.load(folder)
    for name, table in fit.tables.items():
        pd.testing.assert_frame_equal(loaded.table(name), table, check_dtype=False, obj=name)
    assert set(awkward_names) <= set(loaded.participants["participant"])
    assert "\npruning,'=1+1," in (folder / "participants.csv").read_text()
    xr.testing.assert_equal(loaded.posterior, fit.posterior)
    assert loaded.findings == fit.findings
    pd.testing.assert_frame_equal(foreplan.read(folder).trials, fit.trials)
    loaded.save(tmp_path)
    assert (tmp_path / "report.html").read_text() == (folder / "report.html").read_text()


def test_arviz_reads_the_posterior_by_participant(saved):
    from arviz_stats.base import array_stats

    fit, folder = saved
    with xr.open_datatree(folder / "pruning.nc") as tree:
        beta = tree["posterior"]["beta"].sel(participant="007")
        assert beta.dims == ("chain", "draw")
        assert float(beta.mean()) == pytest.approx(
            fit.participants.query("participant == '007'")["beta"].iloc[0], rel=1e-5
        )
        mean = tree["posterior"]["population_mean"].sel(coefficient="log_beta")
        assert array_stats.ess(mean.to_numpy()) == pytest.approx(fit.population["ess"][0])


@pytest.mark.slow
def test_results_are_replaced_only_when_asked_and_then_wholly(saved, study, tmp_path):
    folder = shutil.copytree(saved[1], tmp_path / "out")
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already holds results"):
        foreplan.fit(study, "pruning", out=folder)
    foreplan.fit(study, "pruning", out=folder, overwrite=True, **QUICK)
    assert not (folder / "full.nc").exists()
    assert not (folder / "figures/effects.svg").exists()
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_failure_while_writing_leaves_earlier_results(saved, tmp_path, monkeypatch):
    folder = shutil.copytree(saved[1], tmp_path / "out")
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}

    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(resuming.KeptModel, "netcdf", full_disk)
    with pytest.raises(OSError, match="No space"):
        saved[0].save(folder, overwrite=True)
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", None, "holds no fit"),
        ("run.json", "{", "damaged"),
        ("run.json", '{"format": 2}', "format 2"),
        ("run.json", '{"format": 1, "models": [], "tables": {"../x": []}}', "outside its folder"),
        ("blocks.csv", None, "blocks.csv"),
        ("full.nc", "nonsense", "full.nc is not as foreplan wrote it"),
        ("participants.csv", "strategy;participant\n", "participants.csv is not as foreplan wrote it"),
    ],
)
def test_a_damaged_fit_is_named(saved, tmp_path, name, content, message):
    folder = shutil.copytree(saved[1], tmp_path / "out")
    (folder / name).unlink() if content is None else (folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        foreplan.load(folder)


def test_every_file_is_tied_to_the_record(saved, tmp_path):
    folder = shutil.copytree(saved[1], tmp_path / "out")
    for path in (*folder.glob("*.csv"), *folder.glob("*.nc")):
        content = path.read_bytes()
        path.write_bytes(b"".join(content.splitlines(keepends=True)[:-1]))
        with pytest.raises(InputError, match=f"{path.name} is not as foreplan wrote it"):
            foreplan.load(folder)
        path.write_bytes(content.replace(b"\n", b"\r\n") if path.suffix == ".csv" else content)  # as Git on Windows
    pd.testing.assert_frame_equal(foreplan.load(folder).effects, foreplan.load(saved[1]).effects)


def test_a_fit_does_not_replace_the_table_that_it_read(saved, tmp_path):
    folder = shutil.copytree(saved[1], tmp_path / "out")
    study = foreplan.read(folder / "trials.csv")
    with pytest.raises(InputError, match=r"trials\.csv is an input"):
        foreplan.fit(study, "pruning", out=folder, overwrite=True)


def test_a_posterior_of_the_users_is_found_before_the_fit(study, tmp_path, monkeypatch):
    monkeypatch.delattr(fitting, "fit_model")
    (tmp_path / "pruning.nc").write_text("mine")
    with pytest.raises(InputError, match=r"pruning\.nc, which foreplan has no record"):
        foreplan.fit(study, "pruning", out=tmp_path, overwrite=True)


def test_draws_that_were_put_aside_are_copied_and_not_encoded_again(saved, tmp_path, monkeypatch):
    monkeypatch.delattr(xr.DataTree, "to_netcdf")
    saved[0].save(tmp_path)
    assert (tmp_path / "full.nc").read_bytes() == (saved[1] / "full.nc").read_bytes()


def test_the_record_names_the_users_code_without_its_folder(study, tmp_path):
    agents = []
    for folder, content in {"a": "'pruning'", "b": "'full'"}.items():
        (file := tmp_path / folder / "mine.py").parent.mkdir()
        file.write_text(f"from foreplan.agents import STRATEGIES\nmine = STRATEGIES[{content}]")
        agents.append(make_agent(study.task, f"{file}:mine", 3))
    assert list(code_hashes(agents).items()) == [
        (name, sha256((tmp_path / folder / "mine.py").read_bytes()).hexdigest())
        for name, folder in {"mine.py": "a", "mine.py (2)": "b"}.items()
    ]


def test_the_seed_fixes_the_result(study):
    first, again, other = (foreplan.fit(study, "pruning", seed=seed, **QUICK) for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first.participants, again.participants, check_exact=True)
    assert not first.population.equals(other.population)


def test_a_replaced_prior_takes_hold(study):
    fit = foreplan.fit(study, "pruning", prior={"theta": (2, 0.001, 0.001)}, **QUICK)
    np.testing.assert_allclose(fit.participants["theta"], 2, atol=0.05)


@pytest.mark.slow
def test_the_default_run_resumes_and_finds_the_strategy(tmp_path, monkeypatch):
    design = foreplan.built_in_design("noisy-jump").head(60)
    study = foreplan.simulate(None, "pruning", 12, design=design, set={"beta": 3}).study
    fitted, real, options = (
        [],
        fitting.fit_model,
        QUICK | {"chains": 2, "min_ess": 20, "max_r_hat": 1.3, "max_draws": 100},
    )

    class InTurn(ThreadPoolExecutor):
        def shutdown(self, **_):
            super().shutdown(wait=True)

    def counted(model, *arguments):
        if len(fitted) >= 3 and interrupting:
            raise KeyboardInterrupt
        fitted.append(model.population.agent.name)
        return real(model, *arguments)

    monkeypatch.setattr(fitting, "fit_model", counted)
    monkeypatch.setattr(scheduling, "ThreadPoolExecutor", lambda _: InTurn(1))
    monkeypatch.setattr(resuming, "IN_MEMORY", 1000)
    interrupting = True
    with pytest.raises(KeyboardInterrupt):
        foreplan.fit(study, out=tmp_path, **options)
    assert not (tmp_path / "run.json").exists()
    interrupting = False
    fit = foreplan.fit(study, out=tmp_path, **options)
    assert fitted == ["flexible", "full", "pruning", "discounted-pruning", "discounted-full"]
    assert sorted(fit.comparison["strategy"]) == sorted(fitted)
    assert fit.winner == "pruning"
    frequency = fit.comparison.set_index("strategy")["frequency"]
    assert (frequency.idxmax(), frequency.sum(), np.isnan(frequency["flexible"])) == ("pruning", pytest.approx(1), True)
    assert set(fit.population.query("parameter == 'quirk_later'")["strategy"]) == set(fitted)

    fresh = foreplan.fit(study, "flexible", **options)
    resumed = fit.population.query("strategy == 'flexible'").reset_index(drop=True)
    pd.testing.assert_frame_equal(resumed, fresh.population)
    xr.testing.assert_equal(fit.posteriors["flexible"], fresh.posterior)
    xr.testing.assert_equal(foreplan.load(tmp_path).posterior, fit.posterior)


@pytest.mark.slow
def test_a_larger_machine_fits_models_side_by_side_with_the_same_results(study, tmp_path, monkeypatch):
    names, real, together = ["full", "pruning", "pruning+spent"], fitting.fit_model, threading.Barrier(3)
    monkeypatch.setattr(scheduling, "cores", lambda: 4)
    in_turn = foreplan.fit(study, names, **QUICK)

    def fit_when_all_have_begun(*arguments):
        together.wait(60)
        return real(*arguments)

    monkeypatch.setattr(scheduling, "cores", lambda: 12)
    monkeypatch.setattr(fitting, "fit_model", fit_when_all_have_begun)
    side_by_side = foreplan.fit(study, names, out=tmp_path, progress=True, **QUICK)
    for name, table in in_turn.tables.items():
        pd.testing.assert_frame_equal(side_by_side.table(name), table)


def test_a_failure_stops_the_models_beside_it(study, monkeypatch):
    begun, stopped = threading.Event(), threading.Event()

    def fail_or_go_on(model, rule, seed, report, as_published):
        if model.population.agent.name == "full":
            begun.wait(60)
            raise InputError("failed")
        begun.set()
        try:
            while not stopped.wait(0.01):
                report("sampling", 1, 2)
        finally:
            stopped.set()

    monkeypatch.setattr(scheduling, "cores", lambda: 8)
    monkeypatch.setattr(fitting, "fit_model", fail_or_go_on)
    with pytest.raises(InputError, match="failed"):
        foreplan.fit(study, ["full", "pruning"], **QUICK)
    try:
        assert stopped.wait(60)
    finally:
        stopped.set()
