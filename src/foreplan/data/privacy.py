"""What results may hold, since labs publish them: no column that nobody asked for, and no path above the inputs."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from foreplan.data.questionnaires.bis15_key import SUBSCALES
from foreplan.data.questionnaires.debriefing import QUESTIONS, SUMMARY
from foreplan.data.readers.recording import ATTENTION
from foreplan.data.study import LeftOut, Study

SCORES = frozenset(
    (
        *(f"bis15_{scale}" for scale in (*SUBSCALES, "total")),
        *("holt_laury", "risk_attitude", "safe_choices"),
        *(*SUMMARY, *(f"right_{question}" for question in QUESTIONS)),
        *(*ATTENTION, "move_key", "quiz_attempts", "quiz_passed"),
    )
)
"""The columns that foreplan's own scoring and experiment make."""


def with_short_paths(study: Study, given: Iterable[Path]) -> Study:
    """The study with every path in its records starting at the name of the file or folder that the user gave."""
    short: dict[str, str] = {}
    uses = Counter[str]()
    for path in sorted(set(given), key=lambda path: (len(path.parts) > 1, path)):
        if path.parts:  # what lies in the working folder is named without it anyway
            uses[name := Path(os.path.abspath(path)).name] += 1
            short[str(path)] = name if uses[name] == 1 else f"{name} ({uses[name]})"
    pattern = re.compile(rf"(?<![\w./\\])({'|'.join(map(re.escape, sorted(short, key=len, reverse=True)))})(?!\w)")

    def shorten(text: str) -> str:
        return short.get(text) or (pattern.sub(lambda found: short[found[0]], text) if short else text)

    def shorten_all(texts: Sequence[str | None] | None) -> list[str | None] | None:
        return None if texts is None else [text and shorten(text) for text in texts]

    options = {name: shorten_all(study.options[name]) for name in ("paths", "covariates")}
    exclude = study.options["exclude"]
    return replace(
        study,
        left_out=tuple(LeftOut(participant, shorten(reason)) for participant, reason in study.left_out),
        notes=tuple(map(shorten, study.notes)),
        inputs={shorten(name): sha256 for name, sha256 in study.inputs.items()},
        options={**study.options, **options, "exclude": shorten(exclude) if isinstance(exclude, str) else exclude},
        sources=tuple(sorted({*study.sources, *(Path(os.path.abspath(name)) for name in study.inputs)})),
    )
