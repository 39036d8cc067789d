"""A study's settings: what is played, and how. The database keeps them, so that a restart needs no options."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import cycle, islice
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from foreplan.data import limits, read_design
from foreplan.data.readers.database_log import is_reserved
from foreplan.data.tables.identity import ID_KEYS
from foreplan.data.tables.sheets import TableSource, name_key
from foreplan.errors import InputError, require_whole
from foreplan.experiment.texts import Texts, built_in_texts, fill, read_texts
from foreplan.study_design.designs import built_in_design
from foreplan.tasks import NOISY_JUMP, UNCERTAIN_PLANET, Task, built_in_task, find_task, ring

Row = dict[str, Any]

PRACTICE_BLOCKS = 6
PRACTICE_SEED = 1
MOST_SESSIONS = 100
FIXED = {
    "task": "task",
    "design": "design",
    "order": "order of blocks",
    "practice": "practice",
    "break_every": "spacing of breaks",
    "flight_ms": "flight time",
    "bis15_key": "BIS-15 key (the wording's bis15.key)",
}
"""Settings that all participants of a study must share, as a message names them."""

_TRIAL_COLUMNS = ID_KEYS | {"group", "session", "step", "state", "action", "nextstate", "reward", "rt"}


@dataclass(frozen=True)
class Protocol:
    """`design` and `practice` are blocks as JSON records, and `wording` holds the lab's own entries only.

    `address` is where the study was last served.
    """

    task: str
    design: list[Row]
    practice: list[Row]
    wording: Row
    bis15_key: str
    order: str = "shuffled"
    break_every: int = 36
    flight_ms: int = 600
    id_parameter: str = "participant"
    completion_code: str = ""
    completion_url: str = ""
    sessions: int = 1
    lab: bool = False
    address: str = "http://127.0.0.1:8000/"

    @cached_property
    def texts(self) -> Texts:
        return {**built_in_texts(), **self.wording}

    @property
    def keys(self) -> list[str]:
        return [key.upper() for key in self.texts["keys"]]

    @property
    def settings(self) -> Row:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def make_protocol(
    stored: Mapping[str, Any],
    task: str | Task | None = None,
    design: TableSource | None = None,
    wording: str | os.PathLike[str] | None = None,
    practice: int | None = None,
    **options: Any,
) -> Protocol:
    """The `stored` settings, with those options that are not None in their place, and defaults for the rest."""
    settings = {field.name: stored[field.name] for field in fields(Protocol) if field.name in stored}
    asked = None if task is None else find_task(task)
    if design is not None:
        asked, blocks = read_design(design, asked)
    if asked not in (None, UNCERTAIN_PLANET, NOISY_JUMP):
        raise InputError(f"The page can show uncertain-planet and noisy-jump only, not the task {asked.name}.")
    if asked is not None and design is not None:
        settings |= {"task": asked.name, "design": _records(blocks, design)}
    elif not stored or (asked is not None and asked.name != stored["task"]):
        asked = asked or UNCERTAIN_PLANET
        settings |= {"task": asked.name, "design": _records(built_in_design(asked), None)}
    count = len(stored.get("practice", range(PRACTICE_BLOCKS))) if practice is None else practice
    if not stored or require_whole("practice", count, 0, 100) != len(stored["practice"]):
        settings["practice"] = _practice(built_in_task(settings["task"]), settings["design"][0], count)
    settings["wording"] = stored.get("wording", {}) if wording is None else read_texts(wording)
    settings["bis15_key"] = settings["wording"].get("bis15.key", "")
    settings |= {name: _CHECKS[name](value) for name, value in options.items() if value is not None}
    protocol = Protocol(**settings)
    if protocol.sessions > 1 and protocol.id_parameter == "session":
        raise InputError("id_parameter cannot be session in a study with several sessions: the link needs both.")
    return protocol


def _records(blocks: pd.DataFrame, source: TableSource | None) -> list[Row]:
    where = "The design" if source is None or isinstance(source, pd.DataFrame) else os.fspath(source)
    limits.require_within(len(blocks), limits.BLOCKS_IN_LOG, "blocks", where)
    for name in blocks:
        if is_reserved(name) or name_key(name) in _TRIAL_COLUMNS:
            raise InputError(f"{where}, column {name}: the trial table has its own use for this name. Rename it.")
    return json.loads(json.dumps(blocks.astype(object).where(blocks.notna(), None).to_dict("records")))


def _practice(task: Task, like: Row, count: int) -> list[Row]:
    """Random blocks that take the condition's levels in turn, with the steps and costs of the block `like`."""
    assert task.draw_block is not None
    assert task.condition is not None
    rng, blocks = np.random.default_rng(PRACTICE_SEED), list[Row]()
    same = {name: like[name] for name in ("steps", *(column.name for column in ring.COST_COLUMNS))}
    for level in islice(cycle(task.condition.levels), require_whole("practice", count, 0, 100)):
        while task.condition.of(block := task.draw_block(rng)) != level:
            pass
        blocks.append({"block": len(blocks) + 1, **block, **same})
    return blocks


def _matching(name: str, value: object, pattern: str, expected: str) -> str:
    if not isinstance(value, str) or not re.fullmatch(pattern, value):
        raise InputError(f"{name} must be {expected}, not {value!r}.")
    return value


def web_address(name: str, value: object) -> str:
    address = _matching(name, value, r"(?i)https?://[^\s/?#]\S{0,2000}", "an address that starts with https://")
    try:
        urlsplit(address)
    except ValueError as error:
        raise InputError(f"{name} is not a valid address ({error}).") from error
    return address


def _completion_url(value: str) -> str:
    rest = value and fill(web_address("completion_url", value), participant="…", session="…", code="…")
    if stray := re.search(r"\{+[^{}]*\}*|\}|%7[Bb]\w+%7[Dd]", rest):
        raise InputError(
            f"completion_url holds {stray[0]}, which would stay as it is. "
            "It may hold {participant}, {session} and {code}, spelt like that."
        )
    return value


_CHECKS = {
    "order": lambda value: _matching("order", value, "shuffled|fixed", "shuffled or fixed"),
    "sessions": lambda value: require_whole("sessions", value, 1, MOST_SESSIONS),
    "lab": bool,
    "break_every": lambda value: require_whole("break_every", value, 0, limits.BLOCKS_IN_LOG),
    "flight_ms": lambda value: require_whole("flight_ms", value, 0, 10_000),
    "id_parameter": lambda value: _matching("id_parameter", value, r"[\w.-]{1,64}", "a name such as PROLIFIC_PID"),
    "completion_code": lambda value: _matching("completion_code", value, r"[^{}\n]{0,200}", "a short text without {}"),
    "completion_url": _completion_url,
}
