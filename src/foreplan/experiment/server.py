"""The web application: the page's files, three routes, and the limits on requests."""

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
from foreplan.experiment.protocol import Row
from foreplan.experiment.rates import RateLimit
from foreplan.experiment.sessions import RefusedError, Sessions, normal_id
from foreplan.experiment.tables import page_tables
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
_log = logging.getLogger(__name__)


class Caller(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    participant: Annotated[str, Field(max_length=BODY_BYTES)]
    token: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Responding(Caller):
    """A step has `action` and `rt`, a form has `answers`, and any other stage has neither."""

    number: int
    action: str | None = None
    rt: Seconds | None = None
    answers: dict[str, Annotated[str, Field(max_length=TEXT_LENGTH)]] = {}
    tab_leaves: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    away: Seconds = 0


def make_app(sessions: Sessions) -> FastAPI:
    writer, tables = Writer(sessions.connection), page_tables(sessions.protocol)
    sources = files(__package__).joinpath("page").iterdir()
    page = {source.name: source.read_bytes() for source in sources if source.name.endswith(tuple(_MEDIA_TYPES))}
    per_address, per_session, new_sessions = (RateLimit(*rate) for rate in (PER_ADDRESS, PER_SESSION, NEW_SESSIONS))
    app = FastAPI(openapi_url=None, max_body_size=BODY_BYTES, lifespan=lambda app: writer.running())

    def admit(caller: Caller) -> None:
        sessions.owner(caller.participant, caller.token)  # first, so that nobody can use up another's share
        per_session.admit(normal_id(caller.participant))

    @app.get("/api/study")
    async def study(request: Request) -> JSONResponse:
        per_address.admit(_address(request))
        return JSONResponse(tables)

    @app.post("/api/join")
    async def join(request: Request, caller: Caller) -> JSONResponse:
        def job() -> Row:
            if sessions.exists(caller.participant):
                admit(caller)
            else:
                new_sessions.admit(_address(request))
            return {"view": sessions.join(caller.participant, caller.token)}

        per_address.admit(_address(request))
        return JSONResponse(await writer.run(job))

    @app.post("/api/respond")
    async def respond(request: Request, response: Responding) -> JSONResponse:
        def job() -> Row:
            admit(response)
            content = response.model_dump(exclude={"participant", "token"})
            return sessions.respond(response.participant, response.token, content)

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


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
