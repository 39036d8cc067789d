import sys

import pytest

import foreplan
from foreplan.cli import main

HOSTILE = ["<script>document.title='run'</script>", "=1+1", "007", "$\\frac{a", "NA"]


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `foreplan ARGUMENTS` in this process: the exit status, and all that it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["foreplan", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def awkward_names():
    return HOSTILE


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """A fit of two strategies to people with awkward names, one of them excluded, and its folder."""
    design = foreplan.built_in_design("noisy-jump").head(40)
    trials = foreplan.simulate(None, "pruning", 13, design=design, effect={"group": 0.4}).study.trials
    names = {f"p00{number}": name for number, name in enumerate(HOSTILE, 1)}
    trials = trials.replace({"participant": names, "group": {"A": "<b>A</b>", "B": "_B$"}})
    trials["rt"] = 0.5 + (trials.index * 0.37) % 3
    folder = tmp_path_factory.mktemp("fit")
    study = foreplan.read(trials, exclude=["p013"])
    return foreplan.fit(study, ["full", "pruning"], min_ess=100, max_r_hat=1.05, out=folder), folder
