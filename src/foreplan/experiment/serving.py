"""Run the server."""

import asyncio
import logging
import os
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from foreplan.data.tables.sheets import TableSource
from foreplan.errors import InputError, require_whole
from foreplan.experiment.protocol import make_protocol
from foreplan.experiment.sessions import Sessions
from foreplan.experiment.store import open_study, stored_settings
from foreplan.folders import as_path
from foreplan.tasks import Task

if TYPE_CHECKING:
    from uvicorn import Server

HOST = "127.0.0.1"
PORT = 8000


def serve(
    db: str | os.PathLike[str],
    task: str | Task | None = None,
    design: TableSource | None = None,
    *,
    host: str = HOST,
    port: int = PORT,
    wording: str | os.PathLike[str] | None = None,
    order: str | None = None,
    practice: int | None = None,
    break_every: int | None = None,
    flight_ms: int | None = None,
    id_parameter: str | None = None,
    completion_code: str | None = None,
    completion_url: str | None = None,
    sessions: int | None = None,
    lab: bool | None = None,
) -> None:
    """Serve the experiment until interrupted, and store what participants do in the SQLite file `db`.

    A setting that is left out keeps the value stored in `db`. A new study defaults to `uncertain-planet` with its
    built-in design in a `shuffled` order (or else `fixed`), 6 `practice` blocks, a break every 36 blocks, flights of
    600 ms, the ID in `?participant=`, and a random completion code for each participant. `wording` is a file like the
    one from `foreplan.wording()`. `completion_url` is offered as a link at the end, and may contain {participant},
    {session} and {code}. With several `sessions`, a link names its own, as in `&session=2`. With `lab`, the page asks
    for the ID, and offers to go on to the next participant. Port 0 takes a free one.
    """
    try:
        import uvicorn

        from foreplan.experiment.server import HEADERS, make_app
    except ModuleNotFoundError as error:
        raise InputError(
            f"The server needs {error.name}. In foreplan's folder, run: pip install '.[server]'"
        ) from error

    class Config(uvicorn.Config):
        def configure_logging(self) -> None:
            """uvicorn would set up the whole process's logging, for good."""

    path = as_path(db)
    protocol = make_protocol(
        stored_settings(path),
        task,
        design,
        wording,
        practice,
        order=order,
        break_every=break_every,
        flight_ms=flight_ms,
        id_parameter=id_parameter,
        completion_code=completion_code,
        completion_url=completion_url,
        sessions=sessions,
        lab=lab,
    )
    with (
        _listen(host, require_whole("port", port, 0, 65535)) as listener,
        closing(open_study(path, protocol := replace(protocol, address=_address(listener)))) as stored,
    ):
        config = Config(
            make_app(Sessions(stored, protocol)),
            headers=HEADERS,
            server_header=False,
            timeout_keep_alive=75,  # longer than people think, so that a key press seldom waits for a new connection
            timeout_graceful_shutdown=5,
        )
        print(f"Serving {len(protocol.design)} blocks of {protocol.task} into {path}. Stop with Ctrl+C.")
        query = f"?{protocol.id_parameter}=ID{'&session=1' * (protocol.sessions > 1)}"
        print(f"Link: {protocol.address}{'' if protocol.lab else query}", flush=True)
        with suppress(KeyboardInterrupt), _no_access_log():
            _run(uvicorn.Server(config), listener)


@contextmanager
def _no_access_log() -> Iterator[None]:
    """A caller's own logging must not come to hold participants' addresses and IDs."""
    log, nothing = logging.getLogger("uvicorn.access"), logging.Filter("nothing")
    log.addFilter(nothing)
    try:
        yield
    finally:
        log.removeFilter(nothing)


def _run(server: "Server", listener: socket.socket) -> None:
    """Run in this thread, where signals stop it, unless the thread has an event loop already, as in a notebook."""
    loop = None
    with suppress(RuntimeError):
        loop = asyncio.get_running_loop()
    if loop is None:
        server.run([listener])
        return
    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(server.run, [listener]).result()
        finally:
            server.should_exit = True


def _address(listener: socket.socket) -> str:
    """Where a browser on this machine finds the server."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": HOST, "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def _listen(host: str, port: int) -> socket.socket:
    if not host:
        raise InputError("host is empty. To listen on every address, give 0.0.0.0.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply's body waits 40 ms for its header
    return listener
