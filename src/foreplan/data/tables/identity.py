"""Participant IDs: the column that holds them, and matching a list of them to a study's."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from foreplan.data.tables.sheets import Sheet, name_key
from foreplan.errors import InputError

_USUAL_KEYS = frozenset({"participant", "id", "subject", "participantid", "subjectid"})
ID_KEYS = _USUAL_KEYS | {
    *(stem + end for stem in ("participant", "subject", "subj") for end in ("id", "code", "nr", "no", "num", "number")),
    *("subj", "sub", "subid", "pid", "ppid", "ppn", "vp", "vpn", "vpcode", "vpnr", "proband", "probandid"),
    *("prolificpid", "prolificid", "workerid", "participantpublicid", "recordid"),
}
ID_HEADER = "a column participant, ID or subject (name another with --id)"
COUNTER_KEYS = frozenset({"id", "recordid"})
"""What survey tools call the running number of a response, and labs their participants' IDs."""
NAME_THE_IDS = "Name the column of participants' IDs with --id (Python: id=)."
_COUNTING_TOOLS = frozenset({"submitdate", "lastpage", "startlanguage", "completiontime", "fertigstellungszeit"})
"""Columns of LimeSurvey and Microsoft Forms, whose `id` is always such a number."""


def id_column(sheet: Sheet, named: Sequence[str] = ()) -> str:
    """The first of the `named` columns that the sheet has, or else its one column with a usual header."""
    keys = {name: name_key(name) for name in sheet.cells}
    for wanted in (*map(name_key, named), "participant"):
        if found := [name for name, key in keys.items() if key == wanted]:
            break
    else:
        found = [name for name, key in keys.items() if key in ID_KEYS]
        if found and _COUNTING_TOOLS.intersection(keys.values()):
            counter, found = found[0], [name for name in found if keys[name] != "id"]
            if not found:
                raise sheet.error(f"its column {counter} only numbers the responses. {NAME_THE_IDS}")
        if not any(keys[name] == "id" for name in found):
            found = [name for name in found if keys[name] in _USUAL_KEYS] or found
    if not found:
        raise sheet.error(f"it needs {ID_HEADER}.")
    if len(found) > 1:
        raise sheet.error(f"{' and '.join(found)} could each hold the IDs. {NAME_THE_IDS}")
    return found[0]


def bare(participant: str) -> str:
    """What is left of an ID at worst, once a spreadsheet or a typist has had it."""
    number = re.fullmatch(r"(\d+)([.,]0+)?", participant)
    return number[1].lstrip("0") or "0" if number else participant.casefold()


def common_spellings(files: Iterable[Iterable[str]]) -> dict[str, str]:
    """For names that files spell differently, such as 001 and 1, the fullest spelling.

    Names that one file tells apart stay apart.
    """
    spellings, distinct = defaultdict(set), set[str]()
    for names in files:
        keys = {name: bare(name) for name in names}
        distinct.update(key for key, count in Counter(keys.values()).items() if count > 1)
        for name, key in keys.items():
            spellings[key].add(name)
    alike = [names for key, names in spellings.items() if key not in distinct]
    fullest = [min(names, key=lambda name: (-len(re.split("[.,]", name)[0]), name)) for names in alike]
    return {name: best for names, best in zip(alike, fullest, strict=True) for name in names - {best}}


def match_ids(
    listed: Iterable[str], participants: Iterable[str], source: str, verbatim: bool = False
) -> dict[str, str]:
    """The participant that each listed ID stands for. IDs of people outside the study are not in the result."""
    candidates, spellings = defaultdict(set), defaultdict(set)
    for participant in participants:
        candidates[bare(participant)].add(participant)
    for name in listed:
        spellings[bare(name)].add(name)
    zeros_kept = verbatim or any(re.fullmatch(r"0\d+", name) for names in spellings.values() for name in names)
    matches: dict[str, str] = {}
    for key, names in spellings.items():
        people = candidates[key]
        exact = names & people
        matches |= {name: name for name in exact}
        if len(people) > 1:
            unsure = names - exact if zeros_kept or not key.isdigit() else names
            if unsure and (exact != people):
                raise InputError(
                    f"{source}: the ID {min(unsure)} could be {' or '.join(sorted(people))}. "
                    "Write the IDs exactly, as text with their leading zeros."
                )
        elif people and not exact:
            if len(names) > 1:
                raise InputError(f"{source}: {' and '.join(sorted(names))} could each be participant {min(people)}.")
            matches[min(names)] = min(people)
    return matches
