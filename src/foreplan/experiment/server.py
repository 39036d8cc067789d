"""The web application: the page's files, three routes, and the limits on requests."""

import asyncio
import logging
import mimetypes
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import Annotated

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from limits import RateLimitItem, parse
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from pydantic import BaseModel, ConfigDict, Field

from foreplan.experiment.forms import TEXT_LENGTH
from foreplan.experiment.sessions import RefusedError, Sessions, normal_id
from foreplan.experiment.tables import page_tables

BODY_BYTES = 64 * 1024
PER_ADDRESS = parse("1000/second")
PER_SESSION = parse("50/second")
NEW_SESSIONS = parse("1000/hour")
CHECKPOINT_SECONDS = 1
HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "no-referrer"),
    ("Cache-Control", "no-cache"),
]

Seconds = Annotated[float, Field(ge=0, le=1e9)]
_log = logging.getLogger("uvicorn.error")


class Caller(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    participant: Annotated[str, Field(max_length=BODY_BYTES)]
    token: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Response(Caller):
    """A step has `action` and `rt`, a form has `answers`, and any other stage has neither."""

    number: int
    action: str | None = None
    rt: Seconds | None = None
    answers: dict[str, Annotated[str, Field(max_length=TEXT_LENGTH)]] = {}
    tab_leaves: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    away: Seconds = 0


def make_app(sessions: Sessions) -> FastAPI:
    """The routes run on the event loop, one after another: SQLite has one writer, and each holds it very briefly."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        task = asyncio.create_task(_keep_file_current(sessions.connection))
        yield
        task.cancel()

    app = FastAPI(openapi_url=None, max_body_size=BODY_BYTES, lifespan=lifespan)
    limiter, tables = FixedWindowRateLimiter(MemoryStorage()), page_tables(sessions.protocol)

    def limit(rate: RateLimitItem, *key: str) -> None:
        if not limiter.hit(rate, *key):
            raise RefusedError(HTTPStatus.TOO_MANY_REQUESTS, "too_fast")

    def admit(caller: Caller) -> None:
        sessions.require_owner(caller.participant, caller.token)  # first, so that nobody can use up another's share
        limit(PER_SESSION, "session", normal_id(caller.participant))

    @app.get("/api/study")
    async def study(request: Request) -> JSONResponse:
        limit(PER_ADDRESS, "address", _address(request))
        return JSONResponse(tables)

    @app.post("/api/join")
    async def join(request: Request, caller: Caller) -> JSONResponse:
        limit(PER_ADDRESS, "address", _address(request))
        if sessions.exists(caller.participant):
            admit(caller)
        else:
            limit(NEW_SESSIONS, "new", _address(request))
        return JSONResponse({"view": sessions.join(caller.participant, caller.token)})

    @app.post("/api/respond")
    async def respond(request: Request, response: Response) -> JSONResponse:
        limit(PER_ADDRESS, "address", _address(request))
        admit(response)
        content = response.model_dump(exclude={"participant", "token"})
        return JSONResponse(sessions.respond(response.participant, response.token, content))

    @app.exception_handler(RefusedError)
    async def refused(request: Request, error: RefusedError) -> JSONResponse:
        return JSONResponse({"problem": error.problem}, error.status)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"problem": "misfit"}, HTTPStatus.UNPROCESSABLE_ENTITY)

    @app.exception_handler(sqlite3.OperationalError)
    async def unavailable(request: Request, error: sqlite3.OperationalError) -> JSONResponse:
        _log.error("Cannot store responses (%s). Participants wait until this is repaired.", error)
        return JSONResponse({"problem": "not_stored"}, HTTPStatus.SERVICE_UNAVAILABLE)

    mimetypes.add_type("text/javascript", ".js")  # Windows may register it as plain text, which no browser would run
    app.mount("/", StaticFiles(packages=[(__package__, "page")], html=True))
    return app


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


async def _keep_file_current(connection: sqlite3.Connection) -> None:
    """Move SQLite's log into the main file, so that whoever copies that file alone does not lose the day's data."""
    while True:
        await asyncio.sleep(CHECKPOINT_SECONDS)
        with suppress(sqlite3.OperationalError):  # the log keeps everything until the next turn
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
