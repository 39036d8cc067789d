"""What a lab does for one participant: move their session to another browser, or erase them."""

import os
import secrets
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from foreplan.data.readers import database
from foreplan.data.readers.database_files import transaction
from foreplan.errors import InputError, require_whole
from foreplan.experiment.protocol import MOST_SESSIONS, web_address
from foreplan.experiment.roster import Roster, digest
from foreplan.experiment.store import changing
from foreplan.folders import as_path


def resume_link(
    db: str | os.PathLike[str], participant: str, url: str | None = None, session: int | None = None
) -> str:
    """A link that takes over the participant's session. Their old browser, and earlier links, no longer work.

    `url` is the address at which participants reach the study, by default the one at which it was last served.
    `session` is by default the participant's latest.
    """
    path, token = as_path(db), secrets.token_hex(32)
    with changing(path) as connection, transaction(connection):
        settings, roster = database.read_settings(connection), Roster(connection)
        address = urlsplit(web_address("url", url or settings["address"]))
        wanted = range(settings["sessions"], 0, -1)
        if session is not None:
            wanted = range(require_whole("session", session, 1, MOST_SESSIONS), session + 1)
        found = (roster.find(_typed(path, participant), number) for number in wanted)
        if (person := next(filter(None, found), None)) is None:
            raise _nobody(path, participant, "" if session is None else f" session {session}")
        roster.update(person, token_hash=digest(token))
    query = dict(parse_qsl(address.query)) | {settings["id_parameter"]: person["participant"]}
    query |= {"session": person["session"]} if settings["sessions"] > 1 else {}
    # Browsers send no fragment to a server, so the token stays out of every proxy's log.
    return address._replace(path=address.path or "/", query=urlencode(query), fragment=f"resume={token}").geturl()


def withdraw(db: str | os.PathLike[str], participant: str) -> None:
    """Erase all of a participant's sessions from the study, also from the unused parts of its file.

    The server may be running. Backups, records and fits that were made earlier still hold the participant.
    """
    path = as_path(db)
    with changing(path) as connection:
        roster, typed = Roster(connection), _typed(path, participant)
        with transaction(connection):
            erased = roster.erase(typed) or roster.erase(roster.spelling(typed))
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute("VACUUM")  # in any case, so that running it again completes a run that was cut short
    if not erased:
        raise _nobody(path, participant)


def _typed(path: Path, participant: object) -> str:
    if not str(participant).strip().isprintable():
        raise _nobody(path, participant)
    return str(participant).strip()


def _nobody(path: Path, participant: object, what: str = "") -> InputError:
    return InputError(f"{path}: no participant {str(participant)!r} has started{what}. See `foreplan records`.")
