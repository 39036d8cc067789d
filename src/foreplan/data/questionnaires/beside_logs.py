"""Debriefing files that lie beside browser logs."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foreplan.data import limits
from foreplan.data.logs import Log
from foreplan.data.questionnaires.answers import UNSCORED
from foreplan.data.questionnaires.debriefing import EARLIER_NAMES, QUESTIONS, RIGHT_KEYS, SUMMARY, score_debriefing
from foreplan.data.readers import browser
from foreplan.data.readers.discovery import find_candidates
from foreplan.data.study import Study, some_of
from foreplan.data.tables import cells
from foreplan.errors import InputError

_NAME = re.compile(r"(space_adventure_debrief-results|sat_debriefing).*\.json", re.I)
_NOISY_JUMP_LOG = re.compile(r"space_adventure_pd(_inv)?-results", re.I)
_FIELDS = (*QUESTIONS, *EARLIER_NAMES, *RIGHT_KEYS)


class Debriefing(NamedTuple):
    """One file's answers, under the names of the later study."""

    answers: dict[str, Any]
    sha256: str


def is_debriefing_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def read_debriefing(path: Path, log_names: Iterable[str]) -> Debriefing:
    """The names of the logs beside it tell which keys were right, unless the file says so itself."""
    content = limits.read_bytes(path, limits.MB)
    try:
        record = browser.parse_json(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    fields = [name for name in _FIELDS if isinstance(record, dict) and name in record]
    if not set(fields) - set(RIGHT_KEYS):
        raise InputError(f"{path}: it answers none of the debriefing's questions.")
    answers = {EARLIER_NAMES.get(name, name): _single(record[name]) for name in fields}
    swapped = {bool(match[1]) for name in log_names if (match := _NOISY_JUMP_LOG.match(name))}
    keys = dict(zip(RIGHT_KEYS, "YM" if swapped.pop() else "MY", strict=True)) if len(swapped) == 1 else {}
    return Debriefing(keys | answers, hashlib.sha256(content).hexdigest())


def _single(answer: Any) -> str | None:
    """An answer as text. Check boxes give a list."""
    ticked = answer if isinstance(answer, list) else [answer]
    text = " and ".join(cells.as_text(box) for box in ticked if box is not None)
    return text.encode(errors="replace").decode() or None


def read_debriefings(folder: Path) -> tuple[pd.DataFrame, list[str]]:
    """A row of answers for each debriefing file in or under a path, and what is wrong with the unreadable ones."""
    files = (
        [folder] if folder.is_file() else [p for p in find_candidates([folder], None)[1] if is_debriefing_name(p.name)]
    )
    rows, faults = {}, []
    for path in files:
        participant = cells.name_as_text(browser.participant_of(path.absolute()))
        if participant in rows:
            raise InputError(f"{path}: a second debriefing of participant {participant}. Score one session at a time.")
        try:
            rows[participant] = read_debriefing(path, (file.name for file in path.parent.iterdir())).answers
        except InputError as error:
            faults.append(str(error))
    if not rows:
        raise InputError(faults[0] if faults else f"{folder} holds no debriefing files.")
    return pd.DataFrame([{"participant": name, **answers} for name, answers in rows.items()], dtype=object), faults


def debriefings_of(logs: Sequence[Log], files: Iterable[Path]) -> dict[Log, list[Path]]:
    """Those of `files` that are debriefings in the folder of a JSON log."""
    by_folder = defaultdict(list)
    for path in files:
        if is_debriefing_name(path.name):
            by_folder[path.parent].append(path)
    beside = {log: by_folder.get(log.path.parent) for log in logs if log.path and log.path.suffix.lower() == ".json"}
    return {log: paths for log, paths in beside.items() if paths}


def join_debriefings(study: Study, beside: dict[Log, list[Path]]) -> Study:
    """The study with the summed-up debriefings as covariates. Columns that it has already stay as they are."""
    found, faults = {}, []
    hashes: dict[str, str] = {}
    for log, paths in beside.items():
        try:
            read = {str(path): read_debriefing(path, [Path(log.source).name]) for path in paths}
            first, *others = (debriefing.answers for debriefing in read.values())
            if any(answers != first for answers in others):
                raise InputError(f"{paths[0].parent}: it holds several debriefings, and they differ.")
        except InputError as error:
            faults.append(str(error).rstrip("."))
            continue
        found[log] = first
        hashes |= {name: debriefing.sha256 for name, debriefing in read.items()}
    notes = [f"Debriefings that could not be used: {some_of(faults, '; ')}."] if faults else []
    if not found:
        return replace(study, notes=(*study.notes, *notes))

    scores = score_debriefing(pd.DataFrame(list(found.values()), dtype=object))
    unscored = (
        scores["debrief" + UNSCORED].str.replace(r"(; )?the right \w+ is not known", "", regex=True).str.strip("; ")
    )
    # Notes are stored, and a typed answer could be anything.
    unscored = unscored.fillna("").str.replace(r""" is ('(\\.|[^'\\])*'|"(\\.|[^"\\])*")""", " is unusable", regex=True)
    named = [f"{log.participant} ({answers})" for log, answers in zip(found, unscored, strict=True) if answers]
    notes += [f"Debriefing answers left unscored: {some_of(named, most=5)}."] * bool(named)
    trials = study.trials
    row = _rows(study, list(found))
    columns = {
        name: score.array.take(row, allow_fill=True)
        if score.dtype.kind == "O"
        else cells.compact(np.append(score.to_numpy(float, na_value=np.nan), np.nan)[row])
        for name, score in scores.items()
        if name in SUMMARY and name not in trials and score.notna().any()
    }
    notes.insert(0, f"Scored {len(found):,} debriefing{'s' * (len(found) > 1)}: {', '.join(columns) or 'nothing new'}.")
    return replace(
        study, trials=trials.assign(**columns), notes=(*study.notes, *notes), inputs={**study.inputs, **hashes}
    )


def _rows(study: Study, logs: list[Log]) -> np.ndarray:
    """Each trial's index into `logs`, or -1."""
    labels = study.trials.reindex(columns=["participant", "session"])
    starts = np.flatnonzero(study.trials["step"].to_numpy() == 1)
    place = {(log.participant, log.session or ""): index for index, log in enumerate(logs)}
    firsts = zip(*(labels[name].iloc[starts].astype("str").fillna("").tolist() for name in labels), strict=True)
    return np.repeat([place.get(key, -1) for key in firsts], np.diff(starts, append=len(labels)))
