import os
import shutil

import pytest
from experiment.callers import Caller
from fastapi.testclient import TestClient

import foreplan
from benchmarks.server_load import Server
from foreplan.experiment import rates
from foreplan.experiment.protocol import make_protocol
from foreplan.experiment.server import make_app
from foreplan.experiment.sessions import Sessions
from foreplan.experiment.store import open_study, stored_settings


@pytest.fixture(scope="session")
def design():
    return foreplan.built_in_design("uncertain-planet")


@pytest.fixture
def db(tmp_path):
    return tmp_path / "study.db"


@pytest.fixture
def clock(monkeypatch):
    """The rate limits' clock, on which a second passes between any two looks unless a test sets `tick`."""

    class Clock:
        now, tick = 0, 1

        def monotonic(self):
            self.now += self.tick
            return self.now

    monkeypatch.setattr(rates, "time", clock := Clock())
    return clock


@pytest.fixture
def start(db, design, request, clock):
    """Start the application on the database, in this process, and return a maker of callers."""

    def start(rng=None, **options):
        stored = stored_settings(db)
        protocol = make_protocol(stored, **({} if stored else {"design": design.head(2), "practice": 1}) | options)
        connection = open_study(db, protocol)
        client = TestClient(make_app(Sessions(connection, protocol, rng))).__enter__()
        request.addfinalizer(connection.close)
        request.addfinalizer(lambda: client.__exit__(None, None, None))
        return lambda name="p1", session=1: Caller(client, name, session)

    return start


@pytest.fixture(scope="session")
def few_blocks(tmp_path_factory, design):
    """Options of `serve` for a short study without waits."""
    design.head(2).to_csv(path := tmp_path_factory.mktemp("design") / "design.csv", index=False)
    return ["--design", path, "--practice", 1, "--flight-ms", 0]


@pytest.fixture(scope="session")
def server(tmp_path_factory, few_blocks):
    with Server(tmp_path_factory.mktemp("study") / "study.db", *few_blocks) as server:
        yield server


@pytest.fixture(scope="session")
def chosen_browser(request):
    """Chromium or, with FOREPLAN_FIREFOX=1, the system's Firefox over WebDriver BiDi."""
    if not os.environ.get("FOREPLAN_FIREFOX"):
        yield request.getfixturevalue("browser")
        return
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        firefox = shutil.which("firefox-esr") or shutil.which("firefox")
        yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)


@pytest.fixture
def new_page(chosen_browser, request):
    """Open a page in a fresh browser profile. A script error, or a request to anywhere else, fails the test."""
    faults = []

    def new_page(url, go=True, phone=False):
        size = {"width": 390, "height": 700} if phone else {"width": 1280, "height": 720}
        context = chosen_browser.new_context(viewport=size, has_touch=phone)
        request.addfinalizer(context.close)
        origin = "/".join(url.split("/")[:3]) + "/"
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda message: _is_fault(message) and faults.append(message.text))
        context.on("request", lambda sent: sent.url.startswith((origin, "data:")) or faults.append(sent.url))
        page = context.new_page()
        if go:
            page.goto(url)
        return page

    yield new_page
    assert not faults


def _is_fault(message):
    """Pavlovia's plugin was written for jsPsych 7, and version 8 warns of what it lacks."""
    warning = message.type == "warning" and not message.text.startswith("pavlovia")
    return warning or "Security Policy" in message.text
