"""Groups and sessions, from the folders in which the logs lie."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path

from foreplan.data.logs import Log, grouped
from foreplan.data.tables.cells import name_as_text
from foreplan.data.tables.identity import bare
from foreplan.errors import InputError

Folders = tuple[str, ...]

_ID_PREFIX = re.compile(r"(subject|subj|sub|participant|part|vpn|vp|id|p)[-_ ]?", re.I)
_JATOS_RESULT = re.compile(r"study[-_]result[-_]\d+|comp[-_]result[-_]\d+")
_SESSION_NAME = re.compile(
    r"(t|ses|session|visit|day|week|wave)[-_ ]?\d\d?|pre|post|baseline|follow.?up|(re)?test", re.I
)


def label_by_folder(logs: Sequence[Log], telling: Sequence[Log], sessions: bool) -> None:
    """Give a group, and with `sessions` a session, to logs that state none. The paths of `telling` decide the level."""
    folders = _shared_folders([log for log in logs if log.path is not None])
    if sessions:
        unnamed = [log for log in telling if log in folders and log.session is None]
        repeats = [_first_difference(folders[log] for log in same) for same in _by_participant(unnamed)]
        level = min(filter(None, repeats), default=_first_difference(folders[log] for log in unnamed))
        if level:
            _refuse_swapped(unnamed)
            for log, parts in folders.items():
                log.session = log.session or _name_at(parts, level)
                folders[log] = parts[:level] + parts[level + 1 :]
    unnamed = [log for log in telling if log in folders and log.group is None]
    level = _first_difference(folders[log] for log in unnamed)
    if not level:
        return
    moves = any(len({_name_at(folders[log], level) for log in same}) > 1 for same in _by_participant(unnamed))
    members = grouped(unnamed, lambda log: _name_at(folders[log], level))
    # A folder for each person, under a name such as a date or a serial number, is that person's own.
    personal = len(members) > 2 and all(len(_by_participant(logs)) == 1 for logs in members)
    if not personal and not (moves and any(log.session for log in unnamed)):
        for log, parts in folders.items():
            log.group = log.group or _name_at(parts, level)


def _shared_folders(logs: Sequence[Log]) -> dict[Log, Folders]:
    """Each log's folders from the top of the file system, without the participant's own and JATOS's."""
    paths = {log: Path(os.path.abspath(log.source)).parts[:-1] for log in logs}
    paths = {log: tuple(name for name in parts if not _JATOS_RESULT.fullmatch(name)) for log, parts in paths.items()}
    occupants = defaultdict(set)
    for log, parts in paths.items():
        for depth in range(len(parts)):
            occupants[parts[: depth + 1]].add(log.participant)
    folders = {}
    for log, parts in paths.items():
        personal = [
            depth
            for depth, name in enumerate(parts)
            if len(occupants[parts[: depth + 1]]) == 1 and _is_named_after(name, log)
        ]
        folders[log] = parts[: personal[-1]] + parts[personal[-1] + 1 :] if personal else parts
    return folders


def _is_named_after(folder: str, log: Log) -> bool:
    folder, participant = name_as_text(folder), log.participant
    prefix = _ID_PREFIX.match(folder)
    names = {bare(folder), bare(folder[prefix.end() :])} if prefix else {bare(folder)}
    return bare(participant) in names or (len(participant) > 3 and participant in folder)


def _by_participant(logs: Iterable[Log]) -> list[list[Log]]:
    return grouped(logs, lambda log: log.participant)


def _first_difference(paths: Iterable[Folders]) -> int | None:
    return next((level for level, names in enumerate(zip_longest(*paths)) if len(set(names)) > 1), None)


def _name_at(folders: Folders, level: int) -> str:
    """A log that lies above the level takes the name of the folder it is in."""
    return name_as_text(folders[min(level, len(folders) - 1)])


def _refuse_swapped(logs: Sequence[Log]) -> None:
    if all(log.source.lower().endswith(".json") and _SESSION_NAME.fullmatch(log.participant) for log in logs):
        raise InputError(
            f"{logs[0].source}: a browser log's folder is its participant's ID, but {logs[0].participant} names a "
            "session. Arrange the folders as SESSION/ID/log."
        )
