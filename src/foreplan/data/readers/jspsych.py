"""The reader of what jsPsych saves from foreplan's plugin: JSON, JATOS's text of several JSON values, or CSV."""

import hashlib
import io
import json
import mmap
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from foreplan.data import limits
from foreplan.data.readers.recording import Recording, checked_table
from foreplan.data.tables.cells import as_text
from foreplan.data.tables.sheets import decode, find_separator, name_key
from foreplan.errors import InputError
from foreplan.tasks import built_in_task

FIELD = "foreplan_block"
"""The field of a jsPsych trial that holds one block's record."""
FORMAT = 1
SUFFIXES = (".json", ".jsonl", ".txt", ".csv", ".tsv")
_MARKS = (FIELD.encode(), FIELD.encode("utf-16-le"))
_AS_NAME = re.compile("\0?".join([*FIELD, r'["\\,;|\t\r\n]']).encode())
"""The field as a key or a column's name, and not as a word in a lab's notes."""
_NEXT_VALUE = re.compile(r"[^\s,]")


def recognises(path: Path, named: bool) -> bool:
    if not (named or path.suffix.lower() in SUFFIXES) or not path.is_file():
        return False
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            first = max(content.find(mark, 0, limits.TABLE_BYTES) for mark in _MARKS)
            return first >= 0 and _AS_NAME.search(content, first, limits.TABLE_BYTES) is not None
    except (OSError, ValueError):  # unreadable, or empty
        return False


def read(path: Path) -> Recording:
    """The main blocks as trials. A trial's `group` and `session`, if the lab added them, are kept."""
    content = limits.read_bytes(path, limits.TABLE_BYTES)
    text = decode(path, content).lstrip()
    rows: list[dict[str, Any]] = []
    tasks, people, columns = set(), set(), set[str]()
    try:
        for trial in _json_trials(text) if text.startswith(("[", "{")) else _csv_trials(text):
            record = trial[FIELD]
            if record["format"] > FORMAT:
                raise InputError(f"it has format {record['format']}; this foreplan reads up to {FORMAT}. Upgrade it")
            tasks.add(built_in_task(record["task"]).name)
            people.add(participant := as_text(record["participant"]))
            if not record["practice"]:
                block = {name: value for name, value in record["design"].items() if name != "start"}
                block |= {name: trial[name] for name in ("group", "session") if name in trial}
                columns.update(block, *record["steps"])
                limits.require_table(len(rows) + len(record["steps"]), len(columns), "its steps")
                rows += [{**block, **step, "participant": participant} for step in record["steps"]]
    except InputError as error:
        raise InputError(f"{path}: {str(error).removesuffix('.')}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON or CSV, or cut short ({str(error).strip()}).") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: a {FIELD} is not as the plugin writes it ({error!r}).") from error
    if len(tasks) != 1:
        raise InputError(f"{path}: it should hold blocks of one task, but has {len(tasks)}.")
    task = built_in_task(tasks.pop())
    table = checked_table(path, pd.DataFrame(rows), task, hashlib.sha256(content).hexdigest())
    return Recording(task, table, sorted(people - {row["participant"] for row in rows}))


def _json_trials(text: str) -> Iterator[dict[str, Any]]:
    decoder, end = json.JSONDecoder(), 0
    while start := _NEXT_VALUE.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        yield from _trials_in(value)


def _trials_in(value: Any) -> Iterator[dict[str, Any]]:
    """The plugin's trials, however they are wrapped: in lists, in objects, or as JSON within a string."""
    if isinstance(value, dict) and value.get(FIELD) is not None:
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _trials_in(part)
    elif isinstance(value, str) and value.startswith(("[", "{")) and FIELD in value:
        yield from _json_trials(value)


def _csv_trials(text: str) -> Iterator[dict[str, Any]]:
    if (found := find_separator(text, lambda keys: name_key(FIELD) in keys)) is None:
        raise InputError(f"it mentions {FIELD}, but is neither JSON nor a table with that column")
    separator, above = found
    frame = pd.read_csv(
        io.StringIO(text.split("\n", above)[-1]),
        sep=separator,
        index_col=False,
        dtype=object,
        na_filter=False,
        usecols={FIELD, "group", "session"}.__contains__,
    )
    for trial in frame.to_dict("records"):
        if trial[FIELD] not in ("", "null", "NA", FIELD):  # the header recurs where several results were joined
            yield trial | {FIELD: json.loads(trial[FIELD])}
