"""The web application: the page's files, three routes, and the limits on requests."""

import html
import logging
import sqlite3
from http import HTTPStatus
from importlib.resources import files
from pathlib import PurePath
from typing import Annotated

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, ConfigDict, Field

from foreplan.experiment.forms import TEXT_LENGTH
from foreplan.experiment.protocol import MOST_SESSIONS, Row
from foreplan.experiment.rates import RateLimit
from foreplan.experiment.roster import Caller, RefusedError
from foreplan.experiment.sessions import Sessions
from foreplan.experiment.tables import page_tables
from foreplan.experiment.texts import Texts, fill
from foreplan.experiment.writer import Writer

BODY_BYTES = 64 * 1024
PER_ADDRESS = (1000, 1)
PER_SESSION = (50, 1)
NEW_SESSIONS = (1000, 3600)
"""Rates as requests and seconds. An address may be a whole classroom."""

HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "no-referrer"),
    ("Cache-Control", "no-cache"),
]
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
"""Not asked of `mimetypes`: Windows may register scripts as plain text, which no browser would run."""

Seconds = Annotated[float, Field(ge=0, le=1e9)]
Count = Annotated[int, Field(ge=0, le=1_000_000)]
_log = logging.getLogger(__name__)


class Joining(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    participant: Annotated[str, Field(max_length=BODY_BYTES)]
    token: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    session: Annotated[int, Field(ge=0, le=MOST_SESSIONS)] = 1

    @property
    def caller(self) -> Caller:
        return Caller(self.participant, self.session, self.token)


class Responding(Joining):
    """A step has `action` and `rt`, a form has `answers`, and consent also the `version` that was shown."""

    number: int
    action: str | None = None
    rt: Seconds | None = None
    answers: dict[str, Annotated[str, Field(max_length=TEXT_LENGTH)]] = {}
    version: str | None = None
    early_keys: Count = 0
    tab_leaves: Count = 0
    away: Seconds = 0


def make_app(sessions: Sessions) -> FastAPI:
    writer, tables = Writer(sessions.connection), page_tables(sessions.protocol)
    page = _page_files(sessions.protocol.texts)
    per_address, per_session, new_sessions = (RateLimit(*rate) for rate in (PER_ADDRESS, PER_SESSION, NEW_SESSIONS))
    app = FastAPI(openapi_url=None, max_body_size=BODY_BYTES, lifespan=lambda app: writer.running())

    def admit(caller: Caller) -> bool:
        """Whether the session has begun."""
        if person := sessions.admit(caller):  # first, so that nobody can use up another's share
            per_session.admit(f"{person['session']} {person['participant']}")
        return person is not None

    @app.get("/api/study")
    async def study(request: Request) -> JSONResponse:
        per_address.admit(_address(request))
        return JSONResponse(tables)

    @app.post("/api/join")
    async def join(request: Request, joining: Joining) -> JSONResponse:
        def job() -> Row:
            admit(joining.caller)
            return {"view": sessions.join(joining.caller)}

        per_address.admit(_address(request))
        return JSONResponse(await writer.run(job))

    @app.post("/api/respond")
    async def respond(request: Request, response: Responding) -> JSONResponse:
        def job() -> Row:
            if not admit(response.caller):
                new_sessions.admit(_address(request))
            return sessions.respond(response.caller, response.model_dump(exclude=set(Joining.model_fields)))

        per_address.admit(_address(request))
        return JSONResponse(await writer.run(job))

    @app.exception_handler(RefusedError)
    async def refused(request: Request, error: RefusedError) -> JSONResponse:
        return JSONResponse({"problem": error.problem}, error.status)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"problem": "misfit"}, HTTPStatus.UNPROCESSABLE_ENTITY)

    @app.exception_handler(sqlite3.Error)
    async def unavailable(request: Request, error: sqlite3.Error) -> JSONResponse:
        _log.error("Cannot store responses (%s). Participants wait until this is repaired.", error)
        return JSONResponse({"problem": "not_stored"}, HTTPStatus.SERVICE_UNAVAILABLE)

    @app.api_route("/", methods=["GET", "HEAD"])
    @app.get("/{name}")
    async def page_file(name: str = "index.html") -> Response:
        if name not in page:
            return Response(status_code=HTTPStatus.NOT_FOUND)
        return Response(page[name], media_type=_MEDIA_TYPES[PurePath(name).suffix])

    return app


def _page_files(texts: Texts) -> dict[str, str]:
    """The page itself holds the words that must show when its scripts or its first request fail."""
    sources = files(__package__).joinpath("page").iterdir()
    page = {source.name: source.read_text("utf-8") for source in sources if source.name.endswith(tuple(_MEDIA_TYPES))}
    entries = ("language", "direction", "title", "problems.loading", "problems.offline")
    words = {entry.removeprefix("problems."): html.escape(texts[entry]) for entry in entries}
    return page | {"index.html": fill(page["index.html"], **words)}


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
