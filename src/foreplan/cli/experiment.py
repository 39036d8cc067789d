"""`foreplan serve`, `resume-link`, `withdraw`, `records`, `backup`, `wording` and `jspsych-plugin`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import foreplan
from foreplan.cli import options as shared
from foreplan.cli.options import option

Database = Annotated[Path, typer.Argument(help="The study's database.", metavar="DB")]
Design = Annotated[Path | None, option("The blocks to play. Default: the task's built-in design.", "FILE")]
Wording = Annotated[Path | None, option("Your own texts; see `foreplan wording`.", "FILE")]
Participant = Annotated[str, typer.Argument(help="The participant's ID.", metavar="ID")]
Order = Annotated[str | None, option("The blocks' order: shuffled for each session (default), or fixed.", "ORDER")]
Practice = Annotated[int | None, option("The number of practice blocks. Default: 6.", "N")]
BreakEvery = Annotated[int | None, option("Blocks between breaks, or 0 for none. Default: 36.", "N")]
FlightMs = Annotated[int | None, option("The length of a flight in milliseconds. Default: 600.", "N")]


def serve(
    db: Annotated[Path, option("The SQLite file that holds the study. Created if absent.", "FILE")],
    task: shared.TaskName = None,
    design: Design = None,
    host: Annotated[str, option("The address to listen on.", "ADDRESS")] = "127.0.0.1",
    port: Annotated[int, option("The port to listen on, or 0 for a free one.", "N")] = 8000,
    wording: Wording = None,
    order: Order = None,
    practice: Practice = None,
    break_every: BreakEvery = None,
    flight_ms: FlightMs = None,
    id_parameter: Annotated[str | None, option("The ID's name in the link. Default: participant.", "NAME")] = None,
    completion_code: Annotated[str | None, option("One code for all. Default: a random one each.", "CODE")] = None,
    completion_url: Annotated[str | None, option("A link for the end; may hold {participant}, {code}.", "URL")] = None,
    sessions: Annotated[int | None, option("Sessions for each person; links add &session=2. Default: 1.", "N")] = None,
    lab: Annotated[bool | None, typer.Option("--lab/--no-lab", help="Ask for the ID, person after person.")] = None,
) -> None:
    """Run the experiment for browsers. Settings that you leave out keep the values stored in the database."""
    foreplan.serve(
        db,
        task,
        design,
        host=host,
        port=port,
        wording=wording,
        order=order,
        practice=practice,
        break_every=break_every,
        flight_ms=flight_ms,
        id_parameter=id_parameter,
        completion_code=completion_code,
        completion_url=completion_url,
        sessions=sessions,
        lab=lab,
    )


def resume_link(
    db: Database,
    participant: Participant,
    url: Annotated[str | None, option("Where participants reach the study. Default: this machine.", "ADDRESS")] = None,
    session: Annotated[int | None, option("Which session. Default: the participant's latest.", "N")] = None,
) -> None:
    """Print a link with which a participant goes on in another browser."""
    print(foreplan.resume_link(db, participant, url, session))


def withdraw(db: Database, participant: Participant) -> None:
    """Erase a participant from a study, for good."""
    foreplan.withdraw(db, participant)
    print(f"Erased {participant} from {db}. Backups, records and fits that you made earlier still hold them.")


def records(db: Database, out: shared.Out, overwrite: shared.Overwrite = False) -> None:
    """Write a study's progress, completion codes, prizes and answers as tables."""
    stored = foreplan.records(db)
    stored.save(out, overwrite)
    finished = stored.participants["finished_at"].notna()
    print(f"{len(finished)} started, {finished.sum()} finished. Wrote {out / 'progress.csv'} and the tables beside it.")


def backup(db: Database, to: Annotated[Path, typer.Argument(help="A new file.", metavar="COPY")]) -> None:
    """Copy a study, also a running one, into a file that only you can read."""
    foreplan.backup(db, to)
    print(f"Wrote {to}.")


def wording() -> None:
    """Print the experiment's texts, to edit or translate: foreplan wording > wording.toml"""
    sys.stdout.buffer.write(foreplan.wording().encode())


def jspsych_plugin(
    out: shared.Out,
    task: shared.TaskName = None,
    design: Design = None,
    wording: Wording = None,
    order: Order = None,
    practice: Practice = None,
    break_every: BreakEvery = None,
    flight_ms: FlightMs = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write the task as a jsPsych 8 plugin, for JATOS or Pavlovia."""
    foreplan.jspsych_plugin(
        out,
        task,
        design,
        wording=wording,
        order=order,
        practice=practice,
        break_every=break_every,
        flight_ms=flight_ms,
        overwrite=overwrite,
    )
    print(f"Wrote {out / 'plugin.js'} and the files that it needs.")


COMMANDS = (serve, resume_link, withdraw, records, backup, wording, jspsych_plugin)
