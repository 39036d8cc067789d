"""Which logs are used: not the excluded, the damaged, the copies, nor those without a response."""

from collections.abc import Sequence
from typing import NamedTuple

from foreplan.data.layout import label_by_folder
from foreplan.data.logs import ONE_ID_EACH, Log, grouped
from foreplan.data.study import LeftOut, some_of
from foreplan.errors import InputError

EXCLUDED = "on the exclusion list"
NO_RESPONSES = "no responses"


class Screened(NamedTuple):
    kept: list[Log]
    left_out: list[LeftOut]
    notes: list[str]


def screen(logs: Sequence[Log], excluded: set[str], sessions: bool, skip_damaged: bool) -> Screened:
    """Label the logs by their folders and choose among them."""
    by_depth = sorted(
        (log for log in logs if log.rows), key=lambda log: len(log.path.absolute().parts) if log.path else 0
    )
    twins = grouped(by_depth, lambda log: (log.participant, log.session, log.fingerprint))
    label_by_folder(logs, [same[0] for same in twins], sessions)
    labels = {(same[0].group, same[0].session) for same in twins}
    left_out = [LeftOut(participant, EXCLUDED) for participant in excluded]
    notes = []

    wanted = [log for log in logs if log.participant not in excluded]
    if not skip_damaged:
        _require_undamaged(wanted)

    sound = []
    for same in twins:
        same = [log for log in same if not log.damage and log.participant not in excluded]
        if len({(log.group, log.session) for log in same} & labels) > 1:
            places = " and ".join(log.source for log in same)
            left_out.append(LeftOut(same[0].participant, f"the same log is in two groups or sessions: {places}"))
        elif same:
            sound.append(same[0])
            notes += [f"{log.source} repeats {same[0].source}, and counts once." for log in same[1:]]
    _require_one_log_each(sound)

    present = {(log.participant, log.session) for log in sound}
    for log in wanted:
        if log.damage or not log.rows:
            reason = f"damaged log: {log.damage.removesuffix('.')}" if log.damage else NO_RESPONSES
            if (log.participant, log.session) in present:
                notes.append(f"Of the logs of {log.participant}, {log.source} was not used ({reason}).")
            else:
                left_out.append(log.left_out(reason))

    copies = [same for same in grouped(sound, lambda log: log.fingerprint) if len(same) > 1 and same[0].timed]
    for same in copies:
        same.sort(key=lambda log: (log.participant, log.session or ""))
        left_out += [log.left_out(f"copy: identical to the log of {_others(log, same)}") for log in same]
    copied = {log for same in copies for log in same}
    return Screened([log for log in sound if log not in copied], left_out, list(dict.fromkeys(notes)))


def _others(log: Log, same: Sequence[Log]) -> str:
    named = [other for other in same[:9] if other is not log]
    names = ", ".join(other.participant + (f" (session {other.session})" if other.session else "") for other in named)
    return names + " and others" * (len(same) > len(named) + 1)


def _require_undamaged(logs: Sequence[Log]) -> None:
    damaged = sorted((log for log in logs if log.damage), key=lambda log: (log.source, log.participant))
    if damaged:
        files = [
            some_of((str(log.damage) for log in of_file), "\n  ") for of_file in grouped(damaged, lambda log: log.path)
        ]
        heading = f"{len(damaged)} damaged log{'s' * (len(damaged) > 1)}:"
        advice = "Repair what is listed, or go on without it with --skip-damaged (Python: skip_damaged=True)."
        raise InputError("\n  ".join([heading, *files]) + f"\n{advice}")


def _require_one_log_each(logs: Sequence[Log]) -> None:
    clashes = [same for same in grouped(logs, lambda log: (log.participant, log.session)) if len(same) > 1]
    if clashes:
        lines = [f"  {same[0].participant}: {' and '.join(log.source for log in same[:4])}\n" for same in clashes]
        raise InputError(
            f"{len(clashes)} ID{'s have' if len(clashes) > 1 else ' has'} different logs in one session:\n"
            + "".join(sorted(lines)[:20])
            + "If people were tested more than once, give each session a folder and use --sessions (Python: "
            "sessions=True). Otherwise keep one log for each ID."
        )
    for of_person in grouped(logs, lambda log: log.participant):
        if len(groups := {repr(log.group or "") for log in of_person}) > 1:
            problem = f"participant {of_person[0].participant} is in two groups, {' and '.join(sorted(groups))}"
            raise InputError(f"{of_person[0].source}: {problem}. {ONE_ID_EACH}")
    if any(log.session for log in logs) and (bare := [log for log in logs if not log.session]):
        raise InputError(f"{bare[0].source}: it has no session, but other logs do. Give every table a session column.")
