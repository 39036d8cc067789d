"""Progress bars, with their estimates of the time left."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Event

Report = Callable[[str, int, int | None], None]
Bars = Callable[[str], AbstractContextManager[Report]]
"""Opens a named bar, in any thread."""


@contextmanager
def progress_bars(shown: bool | None) -> Iterator[Bars]:
    """By default they show in terminals and notebooks only. Work that reports after they have closed is stopped."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console, closed = Console(stderr=True), Event()
    visible = console.is_terminal or console.is_jupyter if shown is None else shown
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[left]}"),
    )

    @contextmanager
    def bar(name: str) -> Iterator[Report]:
        task, began = display.add_task(name, total=None, left=""), time.monotonic()

        def report(stage: str, draws: int, needed: int | None) -> None:
            nonlocal began
            if closed.is_set():
                raise KeyboardInterrupt
            began = began if draws else time.monotonic()
            left = f"about {(time.monotonic() - began) * (needed / draws - 1):.0f} s left" if needed and draws else ""
            display.update(task, description=f"{name}: {stage}", completed=draws, total=needed, left=left)

        yield report
        display.refresh()
        display.remove_task(task)

    with Progress(*columns, console=console, transient=True, disable=not visible) as display:
        try:
            yield bar
        finally:
            closed.set()
