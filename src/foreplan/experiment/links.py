"""Links with which a participant goes on in another browser."""

import os
import secrets
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from foreplan.data import database
from foreplan.errors import InputError
from foreplan.experiment.protocol import web_address
from foreplan.experiment.serving import HOST, PORT
from foreplan.experiment.sessions import digest, normal_id
from foreplan.experiment.store import changing, transaction


def resume_link(db: str | os.PathLike[str], participant: str, url: str | None = None) -> str:
    """A link that takes over the participant's session. Their old browser, and earlier links, no longer work.

    `url` is the address at which participants reach the study, by default the local server's.
    """
    address = urlsplit(web_address("url", url or f"http://{HOST}:{PORT}/"))
    path, participant, token = Path(db).expanduser(), normal_id(str(participant)), secrets.token_hex(32)
    with changing(path) as connection, transaction(connection):
        parameter = database.read_settings(connection)["id_parameter"]
        update = "UPDATE participants SET token_hash = ? WHERE participant = ?"
        if not participant.isprintable() or not connection.execute(update, [digest(token), participant]).rowcount:
            raise InputError(f"{path}: no participant {participant!r} has started. `foreplan records` lists who has.")
    query = urlencode(dict(parse_qsl(address.query)) | {parameter: participant})
    # Browsers send no fragment to a server, so the token stays out of every proxy's log.
    return address._replace(path=address.path or "/", query=query, fragment=f"resume={token}").geturl()
