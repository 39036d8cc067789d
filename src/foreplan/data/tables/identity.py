"""Participant IDs: the column that holds them, and matching a list of them to a study's."""

import re
from collections import defaultdict
from collections.abc import Iterable

from foreplan.data.tables.sheets import Sheet, name_key
from foreplan.errors import InputError

ID_KEYS = frozenset({"participant", "id", "subject", "participantid", "subjectid"})
ID_HEADER = "a column participant, ID or subject"


def id_header(keys: set[str]) -> int:
    """Of the rows that name an ID column, the widest is the header."""
    return len(keys) if keys & ID_KEYS else 0


def with_participant(sheet: Sheet, names: Iterable[str] = ()) -> Sheet:
    """The sheet with its ID column named `participant`, and `names` spelled exactly."""
    found = [name for name in sheet.cells if name_key(name) in ID_KEYS]
    found = [name for name in found if name_key(name) == "participant"] or found
    if not found:
        raise sheet.error(f"it needs {ID_HEADER}.")
    if len(found) > 1:
        raise sheet.error(
            f"{' and '.join(found)} could each hold the IDs. Name the right one, and no other, participant."
        )
    return sheet.spelled(names, {found[0]: "participant"})


def bare(participant: str) -> str:
    """What is left of an ID at worst, once a spreadsheet or a typist has had it."""
    number = re.fullmatch(r"(\d+)([.,]0+)?", participant)
    return number[1].lstrip("0") or "0" if number else participant.casefold()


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
