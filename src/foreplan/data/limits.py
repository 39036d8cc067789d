"""How large an input may be. Every limit is far above what a study brings, and is checked before the work it guards."""

import os
from pathlib import Path

from foreplan.errors import InputError

MB = 2**20
LOG_BYTES = 16 * MB
TABLE_BYTES = 512 * MB
LINE_MB = 16
ROWS = 5_000_000
COLUMNS = 5_000
CELLS = 200_000_000
CELL_CHARACTERS = 2**17
"""As in the csv module."""
WORKBOOK_ROWS = 2**20
WORKBOOK_CELLS = 25_000_000
BLOCKS_IN_LOG = 10_000
STEPS = 100
BLOCK_NUMBER = 1_000_000
HEADER_ROWS = 50


class TooLargeError(InputError):
    """The input is beyond a limit."""


def require_within(count: float, limit: int, what: str, where: object) -> None:
    if count > limit:
        raise TooLargeError(f"{where}: more than {limit:,} {what}, which is the limit.")


def require_table(rows: int, columns: int, where: object) -> None:
    require_within(rows, ROWS, "rows", where)
    require_within(columns, COLUMNS, "columns", where)
    require_within(rows * columns, CELLS, "cells", where)


def read_bytes(path: Path, limit: int, *, head: int = -1) -> bytes:
    """A file's content, or its first `head` bytes."""
    try:
        if not os.path.isfile(path):
            raise InputError(f"{path}: no such file.")
        if head < 0:
            require_within(path.stat().st_size / MB, limit // MB, "MB", path)
        with path.open("rb") as file:
            return file.read(head)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error
