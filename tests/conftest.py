import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import foreplan

SHARED = Path(__file__).resolve().parents[2] / "shared"

# A shell's background job ignores Ctrl+C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and expected values beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs ../shared")
    return SHARED


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"browser", "chosen_browser"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_sessionfinish(session):
    if hasattr(session.config, "workerinput") or not os.environ.get("FOREPLAN_NO_SKIPS"):
        return
    if session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def expected(shared):
    return lambda name: json.loads((shared / "expected" / f"{name}.json").read_text())


@pytest.fixture(scope="session")
def browser():
    """Playwright's handle on the Chromium that is on PATH."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `foreplan ARGUMENTS` in this process: the exit status, and all that it printed."""
    from foreplan.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["foreplan", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def awkward_names():
    return ["<script>document.title='run'</script>", "=1+1", "007", "$\\frac{a", "NA"]


@pytest.fixture(scope="session")
def saved(tmp_path_factory, awkward_names):
    """A fit of two strategies to people with awkward names, one of them excluded, and its folder."""
    design = foreplan.built_in_design("noisy-jump").head(40)
    trials = foreplan.simulate(None, "pruning", 13, design=design, effect={"group": 0.4}).study.trials
    names = {f"p00{number}": name for number, name in enumerate(awkward_names, 1)}
    trials = trials.replace({"participant": names, "group": {"A": "<b>A</b>", "B": "_B$"}})
    trials["rt"] = 0.5 + (trials.index * 0.37) % 3
    folder = tmp_path_factory.mktemp("fit")
    study = foreplan.read(trials, exclude=["p013"])
    return foreplan.fit(study, ["full", "pruning"], min_ess=100, max_r_hat=1.05, out=folder), folder
