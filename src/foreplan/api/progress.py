"""The progress bar, with its estimate of the time left."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(name: str, shown: bool | None) -> Iterator[Callable[[str, int, int | None], None]]:
    """A callback for the sampler. By default the bar shows in terminals and notebooks only."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    visible = console.is_terminal or console.is_jupyter if shown is None else shown
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[left]}"),
    )
    with Progress(*columns, console=console, transient=True, disable=not visible) as bar:
        task = bar.add_task(name, total=None, left="")
        began = time.monotonic()

        def report(stage: str, draws: int, needed: int | None) -> None:
            nonlocal began
            began = began if draws else time.monotonic()
            left = f"about {(time.monotonic() - began) * (needed / draws - 1):.0f} s left" if needed and draws else ""
            bar.update(task, description=f"{name}: {stage}", completed=draws, total=needed, left=left)

        yield report
