"""Output folders: files appear whole or not at all, and nothing is overwritten unless asked."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foreplan.errors import InputError


def require_free(folder: Path, patterns: tuple[str, ...], overwrite: bool) -> None:
    """Refuse a folder that already holds files matching `patterns`. Call it before any long work."""
    blocker = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not blocker.is_dir():
        raise InputError(f"{blocker} is a file, so {folder} cannot be the output folder.")
    taken = sorted({path.name for pattern in patterns for path in folder.glob(pattern)})
    if taken and not overwrite:
        raise InputError(
            f"{folder} already holds results ({', '.join(taken[:4])}{', …' * (len(taken) > 4)}). "
            "Choose another folder, or replace them with --overwrite (Python: overwrite=True)."
        )


@contextmanager
def staged(folder: Path, patterns: tuple[str, ...], overwrite: bool) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` once all of them are written.

    `patterns` names the files that such results consist of. A failure while writing leaves `folder` as it was.
    """
    require_free(folder, patterns, overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as scratch:
            yield Path(scratch)
            try:
                _move(Path(scratch), folder)
            except KeyboardInterrupt:  # stopping halfway would mix new results with old ones
                _move(Path(scratch), folder)
                raise
    except OSError as error:
        if error.errno and (error.filename is None or ".writing-" in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(folder)) from error
        raise


def _move(scratch: Path, folder: Path) -> None:
    """Folders come first, since making them is what a full disk can still refuse."""
    for path in sorted(scratch.rglob("*"), key=lambda path: (not path.is_dir(), path)):
        target = folder / path.relative_to(scratch)
        if path.is_dir():
            target.mkdir(exist_ok=True)
        else:
            os.replace(path, target)
