"""The reader of what jsPsych saves from foreplan's plugin: JSON, CSV, or many such results joined, as by JATOS."""

import hashlib
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from foreplan.data import limits
from foreplan.data.readers import browser
from foreplan.data.readers.recording import FAILED_QUIZ, Recording, checked_table, notes_on
from foreplan.data.tables.cells import as_text
from foreplan.data.tables.sheets import as_unicode, decode, find_separator, name_key
from foreplan.errors import InputError
from foreplan.tasks import built_in_task

FIELD = "foreplan_block"
"""The field of a jsPsych trial that holds one block's record."""
QUIZ = "foreplan_quiz"
"""The field that holds the outcome of the comprehension check."""
FORMAT = 1
SUFFIXES = (".json", ".jsonl", ".txt", ".csv", ".tsv")
_AS_NAME = re.compile(FIELD + r'["\\,;|\t\r\n]')
"""The field as a key or a column's name, and not as a word in a lab's notes."""
_AS_KEY = re.compile(FIELD + r'\\*"\s*:')
_AS_COLUMN = re.compile(rf'(^|[,;|\t]) *"?{FIELD}"? *([,;|\t]|$)')
_OPENING = re.compile(r'"(?=\[?\{\\")|\[(?=\s*[\[{"])|\{(?=\s*")')
"""Where JSON that could hold trials begins."""
_OWNER = re.compile(r'participant[\\"]+\s*:\s*[\\"]*([^"\n]*?)[\\"]*\s*,\s*[\\"]+practice')
"""A record's participant, under any quoting."""


class Result(NamedTuple):
    """What one run of one component saved."""

    line: int
    is_csv: bool
    text: str


def recognises(path: Path, named: bool) -> bool:
    if not named and (path.suffix.lower() not in SUFFIXES or browser.is_log_name(path.name)):
        return False
    try:
        content = limits.read_bytes(path, limits.TABLE_BYTES, head=limits.TABLE_BYTES)
    except InputError:
        return False
    return _AS_NAME.search(as_unicode(content)) is not None


def read(path: Path) -> Recording:
    """The main blocks as trials. A trial's `group` and `session`, if the lab added them, are kept."""
    content = limits.read_bytes(path, limits.TABLE_BYTES)
    blocks: dict[str, list[dict[str, Any]]] = {}
    quizzes: dict[tuple[str, str], dict[str, int]] = {}
    tasks, people, columns, damaged, steps, repeats = set(), set(), set[str](), [], 0, 0
    for result in _results(decode(path, content)):
        try:
            trials = _trials(result)
            played = [_block(trial) for trial in trials if trial.get(FIELD) is not None]
            quizzes.update(_quiz(trial) for trial in trials if trial.get(QUIZ) is not None)
        except (ValueError, OverflowError, RecursionError, KeyError, TypeError, AttributeError) as error:
            if isinstance(error, InputError):
                raise InputError(f"{path}: {str(error).removesuffix('.')}.") from error
            for owner in sorted(set(map(as_text, _OWNER.findall(result.text)))) or [f"line {result.line}"]:
                damaged.append((owner, f"{path}: the result of {owner}, from line {result.line}, {_fault(error)}."))
            continue
        for task_name, participant, rows in played:
            tasks.add(task_name)
            people.add(participant)
            if rows and blocks.setdefault(json.dumps(rows, sort_keys=True), rows) is not rows:
                repeats += 1
                continue
            columns.update(*rows)
            limits.require_table(steps := steps + len(rows), len(columns), f"{path}: its steps")
    if damaged and not tasks:
        return Recording(None, None, damaged=damaged)
    if len(tasks) != 1:
        raise InputError(f"{path}: it should hold blocks of one task, but has {len(tasks)}.")
    task, rows = built_in_task(tasks.pop()), [row for block in blocks.values() for row in block]
    rows = [row | quizzes.get((row["participant"], row.get("session", "")), {}) for row in rows]
    table = checked_table(path, pd.DataFrame(rows), task, hashlib.sha256(content).hexdigest())
    notes = [f"{path}: blocks that were sent twice count once ({repeats:,})."] if repeats else []
    notes += notes_on(path, {FAILED_QUIZ: sorted({row["participant"] for row in rows if row.get("quiz_passed") == 0})})
    return Recording(task, table, sorted(people - {row["participant"] for row in rows}), notes, damaged)


def _fault(error: Exception) -> str:
    if isinstance(error, ValueError | RecursionError):
        return f"is not valid JSON or CSV, or cut short ({getattr(error, 'msg', str(error)).strip()})"
    return f"has a {FIELD} that is not as the plugin writes it ({error!r})"


def _block(trial: dict[str, Any]) -> tuple[str, str, list[dict[str, Any]]]:
    """A trial's task, its participant, and its steps as rows. Practice has none."""
    record = trial[FIELD]
    if record["format"] > FORMAT:
        raise InputError(f"it has format {record['format']}; this foreplan reads up to {FORMAT}. Upgrade it")
    task, participant = built_in_task(record["task"]).name, as_text(record["participant"])
    if record["practice"]:
        return task, participant, []
    block = {name: value for name, value in record["design"].items() if name != "start"}
    block |= {name: as_text(trial[name]) for name in ("group", "session") if trial.get(name) not in (None, "")}
    limits.require_table(len(record["steps"]), len(block), "its steps")
    return task, participant, [{**block, **step, "participant": participant} for step in record["steps"]]


def _quiz(trial: dict[str, Any]) -> tuple[tuple[str, str], dict[str, int]]:
    """A participant and session, and the columns that their comprehension check gives."""
    record, session = trial[QUIZ], trial.get("session")
    outcome = {"quiz_attempts": int(record["attempts"]), "quiz_passed": int(record["passed"])}
    return (as_text(record["participant"]), "" if session in (None, "") else as_text(session)), outcome


def _results(text: str) -> Iterator[Result]:
    """Each result starts on a new line, with a header of its own or with JSON that is not indented."""
    start, is_csv, lines = 1, False, list[str]()
    for number, line in enumerate(text.split("\n"), 1):
        line = line.lstrip("\ufeff").rstrip()  # each joined file may have brought its byte-order mark
        opens = _OPENING.match(line) is not None or line in ("[", "{")
        header = FIELD in line and not opens and _AS_COLUMN.search(line) is not None
        # JSON goes on after a line that ends mid-list, and a line in a table's cell may start like JSON.
        whole = _AS_KEY.search(line) is not None or line == "["
        goes_on = not whole if is_csv else line.startswith("{") and lines and lines[-1].endswith((",", "["))
        if header or (opens and not goes_on):
            yield Result(start, is_csv, "\n".join(lines))
            start, is_csv, lines = number, header, []
        lines.append(line)
    yield Result(start, is_csv, "\n".join(lines))


def _trials(result: Result) -> list[dict[str, Any]]:
    """The plugin's trials. Other components' results have none, whatever their format."""
    trials = list(_csv_trials(result.text) if result.is_csv else _json_trials(result.text))
    if sum(trial.get(FIELD) is not None for trial in trials) < len(_OWNER.findall(result.text)):
        raise ValueError("a block's record is out of place")
    return trials


def _json_trials(text: str) -> Iterator[dict[str, Any]]:
    decoder, end, last_mark = json.JSONDecoder(), 0, text.rfind('"foreplan')
    while (start := _OPENING.search(text, end)) and start.start() < last_mark:
        value, end = decoder.raw_decode(text, start.start())
        yield from _trials_in(value)


def _trials_in(value: Any) -> Iterator[dict[str, Any]]:
    """The plugin's trials, however they are wrapped: in lists, in objects, or as JSON within a string."""
    if isinstance(value, dict) and (value.get(FIELD) is not None or value.get(QUIZ) is not None):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _trials_in(part)
    elif isinstance(value, str) and value.startswith(("[", "{")) and (FIELD in value or QUIZ in value):
        yield from _json_trials(value)


def _csv_trials(text: str) -> Iterator[dict[str, Any]]:
    if (found := find_separator(text, lambda keys: name_key(FIELD) in keys)) is None:
        raise ValueError("its header cannot be read")
    frame = pd.read_csv(
        io.StringIO(text),
        sep=found[0],
        index_col=False,
        dtype=object,
        na_filter=False,
        skipinitialspace=True,
        usecols={FIELD, QUIZ, "group", "session"}.__contains__,
    )
    for trial in frame.to_dict("records"):
        block, quiz = trial.pop(FIELD), trial.pop(QUIZ, "")
        if '"practice"' in block or block.startswith('{"format"'):  # other components' rows may follow
            yield trial | {FIELD: json.loads(block)}
        elif quiz.startswith('{"participant"'):
            yield trial | {QUIZ: json.loads(quiz)}
