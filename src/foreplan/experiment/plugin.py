"""Write the jsPsych plugin, with one study's tables, for a lab to upload to JATOS or Pavlovia."""

import json
import os
from importlib.resources import files

from foreplan.data.readers.jspsych import FORMAT
from foreplan.data.tables.sheets import TableSource
from foreplan.experiment.forms import QUIZ_ATTEMPTS, consent_form, make_form, quiz_solution
from foreplan.experiment.protocol import make_protocol
from foreplan.experiment.schedule import Schedule
from foreplan.experiment.tables import page_tables
from foreplan.folders import staged
from foreplan.tasks import Task

_SERVER_ONLY = ("index.html", "main.js", "connection.js", "session.js", "icon.svg", "page.css")


def jspsych_plugin(
    out: str | os.PathLike[str],
    task: str | Task | None = None,
    design: TableSource | None = None,
    *,
    wording: str | os.PathLike[str] | None = None,
    order: str | None = None,
    practice: int | None = None,
    break_every: int | None = None,
    flight_ms: int | None = None,
    overwrite: bool = False,
) -> None:
    """Write `plugin.js`, the modules and styles that it needs, and `study.js` into `out`. Options are as in `serve`."""
    protocol = make_protocol(
        {}, task, design, wording, practice, order=order, break_every=break_every, flight_ms=flight_ms
    )
    stages = [
        {"stage": stage.name, **stage.shown(), **({"design": stage.round.design} if stage.round and stage.step else {})}
        for stage in Schedule(protocol).game()
        if stage.step <= 1
    ]
    if consent := consent_form(protocol.texts):
        stages.insert(0, {"stage": "consent", "form": consent})
    quiz = {
        "form": make_form("quiz", protocol.texts, protocol.keys),
        "solutions": {key: quiz_solution(key) for key in protocol.keys},
        "attempts": QUIZ_ATTEMPTS,
    }
    study = {"format": FORMAT, "task": protocol.task, "order": protocol.order, "quiz": quiz, "stages": stages}

    package = files(__package__)
    sources = [*package.joinpath("page").iterdir(), package.joinpath("plugin.js")]
    content = {source.name: source.read_bytes() for source in sources if source.name not in _SERVER_ONLY}
    content["study.js"] = f"export default {json.dumps(page_tables(protocol) | study)};\n".encode()
    inputs = [source for source in (design, wording) if isinstance(source, str | os.PathLike)]
    with staged(out, tuple(content), overwrite, inputs=inputs) as scratch:
        for name, data in content.items():
            (scratch / name).write_bytes(data)
