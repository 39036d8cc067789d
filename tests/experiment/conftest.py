import pytest
from experiment.callers import Caller
from fastapi.testclient import TestClient

import foreplan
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
def start(db, design, request):
    """Start the application on the database, in this process, and return a maker of callers."""

    def start(rng=None, **options):
        stored = stored_settings(db)
        protocol = make_protocol(stored, **({} if stored else {"design": design.head(2), "practice": 1}) | options)
        connection = open_study(db, protocol)
        client = TestClient(make_app(Sessions(connection, protocol, rng))).__enter__()
        request.addfinalizer(connection.close)
        request.addfinalizer(lambda: client.__exit__(None, None, None))
        return lambda name="p1": Caller(client, name)

    return start


@pytest.fixture
def new_page(browser, request):
    """Open a page in a fresh browser profile. A script error, or a request to anywhere else, fails the test."""
    faults = []

    def new_page(url):
        context = browser.new_context(viewport={"width": 1280, "height": 720})
        request.addfinalizer(context.close)
        page, origin = context.new_page(), "/".join(url.split("/")[:3]) + "/"
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "warning" and faults.append(message.text))
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith((origin, "data:")) or faults.append(sent.url))
        page.goto(url)
        return page

    yield new_page
    assert not faults
