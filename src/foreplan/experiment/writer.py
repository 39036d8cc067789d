"""Durable writes for many participants at once: requests that arrive together share one wait for the disk."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

Result = TypeVar("Result")


class Writer:
    """Runs jobs one after another. Each is all or nothing, and its caller hears nothing until it is on the disk."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._waiting: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []
        self._wake = asyncio.Event()
        self._open = True

    async def run(self, job: Callable[[], Result]) -> Result:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((job, future))
        self._wake.set()
        return await future

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        work = asyncio.create_task(self._work())
        try:
            yield
        finally:
            self._open = False
            self._wake.set()
            await work

    async def _work(self) -> None:
        while self._open or self._waiting:
            await self._wake.wait()
            self._wake.clear()
            batch, self._waiting = self._waiting, []
            for (_, future), outcome in zip(batch, await self._store([job for job, _ in batch]), strict=True):
                if not future.cancelled():
                    (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)

    async def _store(self, jobs: list[Callable[[], Any]]) -> list[Any]:
        """Each job's result or exception. If the batch cannot be stored, they all get that error."""
        if not jobs:
            return []
        try:
            self._connection.execute("BEGIN IMMEDIATE")
            outcomes = [self._attempt(job) for job in jobs]
            await asyncio.to_thread(self._connection.commit)
        except sqlite3.Error as error:
            with suppress(sqlite3.Error):
                self._connection.rollback()
            return [error] * len(jobs)
        return outcomes

    def _attempt(self, job: Callable[[], Any]) -> Any:
        self._connection.execute("SAVEPOINT job")
        try:
            outcome = job()
        except sqlite3.OperationalError:
            raise  # a full or failing disk, after which SQLite may have undone the whole batch
        except Exception as error:
            self._connection.execute("ROLLBACK TO job")
            outcome = error
        self._connection.execute("RELEASE job")
        return outcome
