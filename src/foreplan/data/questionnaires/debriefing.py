"""The questions after either space task: were the rules understood, and how do people say that they planned?"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from foreplan.data.questionnaires.answers import Answers, plain
from foreplan.data.tables.sheets import name_key
from foreplan.errors import InputError
from foreplan.tasks import noisy_jump, ring, uncertain_planet

_VALUE_NAMES = ("minus20", "minus10", "0", "plus10", "plus20")
EARLIER_NAMES = {
    "move": "move_key",
    "jump": "jump_key",
    **{f"points_p{planet}": f"planet_value_{name}" for planet, name in enumerate(_VALUE_NAMES, 1)},
}
"""What the noisy-jump study called the questions that both studies asked."""

KEYS = ("move_key", "jump_key")
FACTS: dict[str, dict[str, float]] = {
    "values": {f"planet_value_{name}": value for name, value in zip(_VALUE_NAMES, ring.VALUES, strict=True)},
    "targets": {f"target_p{planet}": target for planet, target in noisy_jump.JUMP_TARGET.items()},
    "miss": {"prob_target_miss": 100 * (1 - uncertain_planet.HIT)},
}
QUESTIONS = (*KEYS, *(name for facts in FACTS.values() for name in facts), "steps_planned", "risk_taking")
FULL_MARKS = {"keys": len(KEYS), **{part: len(facts) for part, facts in FACTS.items()}}
RIGHT_KEYS = tuple(f"correct_{name}" for name in KEYS)
SUMMARY = (
    *(f"debrief_{part}" for part in FULL_MARKS),
    *(f"reported_{name}" for name in ("miss", "planning", "depth", "risk")),
)
"""The covariates that sum up the single questions."""

_UNSURE = r"(i )?(don'?t|do not) ?know|unknown|unsure"
_PLANNING = {"1": "1( (action|step))?", "2": "2( (action|step)s)?", "3": "3( (action|step)s)?"}
_PLANNING |= {"varied": "(it )?varie[ds]( often)?", "unsure": _UNSURE}
_RISK = {"risk-taking": "risk ?(taking|seeking)|risky", "cautious": "cautious", "neither": "neither", "unsure": _UNSURE}


def score_debriefing(items: pd.DataFrame, keys: str | None = None) -> pd.DataFrame:
    """Score a row of answers per participant. A set of questions without any column was not asked.

    `items` has any of `move_key`, `jump_key`, `planet_value_minus20`, `…_minus10`, `…_0`, `…_plus10`, `…_plus20`,
    `prob_target_miss` (50, 50% or 0.5), `steps_planned` (1, 2, 3, varied or I don't know) and `risk_taking`
    (risk-taking, cautious, neither or I don't know); or the noisy-jump study's `move`, `jump`, `points_p1…5` and
    `target_p1…6`. The keys that were right come from the columns `correct_move_key` and `correct_jump_key`, or else
    from `keys`, as in "M,X". Without either, the two questions stay unscored.

    The result has the index of `items`, its `participant` and `session` if it has them, and, as far as asked:
    `right_QUESTION` (1 or 0); the numbers right, `debrief_keys`, `debrief_values`, `debrief_targets` and
    `debrief_miss` (empty if one is unanswered); `reported_miss` (percent), `reported_planning`, `reported_depth` (the
    same as a number), `reported_risk`; and `debrief_unscored` (the answers that could not be used).
    """
    answers = Answers(items)
    spelling = {name_key(name): name for name in (*QUESTIONS, *RIGHT_KEYS)}
    spelling |= {name_key(old): new for old, new in EARLIER_NAMES.items()}
    column: dict[str, str] = {}
    for name in items.columns:
        if (question := spelling.get(name_key(name))) and column.setdefault(question, name) != name:
            raise InputError(f"The columns {column[question]} and {name} answer the same question. Remove one.")
    if not column.keys() & set(QUESTIONS):
        raise InputError(f"No column holds a debriefing question. They are named {', '.join(QUESTIONS)}.")
    for part in (KEYS, *FACTS.values()):
        absent = [name for name in part if name not in column]
        if len(absent) < len(part):
            answers.items = answers.items.assign(**dict.fromkeys(absent))
            column |= {name: name for name in absent}

    right = {"keys": _right_keys(answers, column, keys)}
    reported: dict[str, Any] = {}
    for part, facts in FACTS.items():
        meaning = _percent if part == "miss" else _number
        said = {name: np.array(answers.read(column[name], meaning), float) for name in facts if name in column}
        right[part] = {name: np.where(np.isnan(answer), np.nan, answer == facts[name]) for name, answer in said.items()}
        if "prob_target_miss" in said:
            reported["miss"] = said["prob_target_miss"]
    if "steps_planned" in column:
        planning = answers.read(column["steps_planned"], _one_of(_PLANNING))
        steps = [int(answer) if answer and answer.isdigit() else None for answer in planning]
        words = [f"{n} step{'s' * (n > 1)}" if n else answer for n, answer in zip(steps, planning, strict=True)]
        reported |= {"planning": pd.array(words, "str"), "depth": pd.array(steps, "Int64")}
    if "risk_taking" in column:
        reported["risk"] = pd.array(answers.read(column["risk_taking"], _one_of(_RISK)), "str")
    scores = {
        **{f"debrief_{part}": pd.array(np.sum([*hits.values()], 0), "Int64") for part, hits in right.items() if hits},
        **{f"reported_{name}": report for name, report in reported.items()},
        **{f"right_{name}": pd.array(each, "Int64") for marks in right.values() for name, each in marks.items()},
    }
    return answers.covariates("debrief", scores)


def _right_keys(answers: Answers, column: dict[str, str], keys: str | None) -> dict[str, np.ndarray]:
    stated = ["", ""] if keys is None else [plain(key) for key in keys.split(",")]
    if keys is not None and (len(stated) != 2 or not all(stated) or stated[0] == stated[1]):
        raise InputError(f"The keys must be the one for move and the one for jump, as in M,X, not {keys!r}.")
    right = {}
    for name, truth, default in zip(KEYS, RIGHT_KEYS, stated, strict=True):
        if name in column:
            cells = answers.items[column[truth]].tolist() if truth in column else [None] * len(answers.items)
            due = [plain(cell) or default for cell in cells]
            said = answers.read(column[name], _key)
            right[name] = np.array([a == b if a and b else np.nan for a, b in zip(said, due, strict=True)], float)
            for faults in (faults for faults, key in zip(answers.faults, due, strict=True) if not key):
                faults.append(f"the right {name} is not known")
    return right


def _key(text: str) -> str | None:
    return re.sub(r"\b(key|taste)\b|[\"'„“”]", "", text).strip(" .-") or None


def _number(text: str) -> float | None:
    text = re.sub(r"planet|points?|punkte?| ", "", text).replace("minus", "-").replace("plus", "+").replace(",", ".")
    return float(text) if re.fullmatch(r"[+-]?\d{1,9}(\.\d*)?", text) else None


def _percent(text: str) -> float | None:
    number = _number(text.removesuffix("%"))
    if number is None or not 0 <= number <= 100:
        return None
    return round(100 * number, 9) if number < 1 and "%" not in text else number


def _one_of(patterns: dict[str, str]) -> Callable[[str], str | None]:
    def meaning(text: str) -> str | None:
        words = re.sub(r"(?<=\w)[-_]", " ", text.partition(":")[0]).strip(" .")
        return next((label for label, pattern in patterns.items() if re.fullmatch(pattern, words)), None)

    return meaning
