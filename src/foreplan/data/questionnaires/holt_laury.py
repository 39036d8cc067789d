"""Holt and Laury's ten lottery choices."""

import re

import pandas as pd

from foreplan.data.questionnaires.answers import Answers, numbered_columns, plain
from foreplan.errors import InputError

CHOICES = 10
NEUTRAL = 4
_LOTTERY = re.compile(r"(?:(?:option|lottery|lotterie) ?)?(a|b|safe|risky)(?: ?[:)].*)?")


def score_holt_laury(items: pd.DataFrame, codes: str | None = None, prefix: str | None = None) -> pd.DataFrame:
    """Score a row of choices per participant.

    `items` has the columns `holt_laury_1` to `holt_laury_10`, or another name (`prefix`) with those numbers, ordered
    from the lowest chance of the high payoff to its certainty. A choice is `A` or `safe`, or `B` or `risky`. Any other
    coding needs `codes`, the safe and then the risky one, as in "1,2".

    The result has the index of `items`, its `participant` and `session` if it has them, and:
    `holt_laury` (`seeking`, `neutral`, `averse` or `inconsistent`), `risk_attitude` (the same, but empty for the
    inconsistent), `safe_choices` (before the switch) and `holt_laury_unscored` (the answers that could not be used).
    """
    answers = Answers(items)
    columns = numbered_columns(items, CHOICES, "h(olt)?l|lott", prefix)
    pair = None if codes is None else [plain(code) for code in codes.split(",")]
    if pair is not None and (len(pair) != 2 or not all(pair) or pair[0] == pair[1]):
        raise InputError(f"The codes must be the safe and the risky answer, as in 1,2, not {codes!r}.")

    def is_safe(text: str) -> bool | None:
        if pair is not None:
            return text == pair[0] if text in pair else None
        return match[1] in ("a", "safe") if (match := _LOTTERY.fullmatch(text)) else None

    rows = list(zip(*(answers.read(column, is_safe) for column in columns), strict=True))
    given = {plain(cell) for cell in items[columns].to_numpy().flat} - {""}
    if given and all(is_safe(text) is None for text in given):
        raise InputError(
            f"The choices are written as {', '.join(sorted(given)[:4])}, and nothing says which is the safe lottery. "
            "Give the safe and the risky code with --codes SAFE,RISKY (Python: codes=)."
        )
    kinds = pd.Series([_kind(row) for row in rows], dtype="str")
    attitude = kinds.mask(kinds == "inconsistent")
    safe = pd.Series([row.count(True) for row in rows], dtype="Int64").where(attitude.notna())
    scores = {"holt_laury": kinds.array, "risk_attitude": attitude.array, "safe_choices": safe.array}
    return answers.covariates("holt_laury", scores)


def _kind(safe: tuple[bool | None, ...]) -> str | None:
    if None in safe:
        return None
    count = safe.count(True)
    if not all(safe[:count]):
        return "inconsistent"
    return "seeking" if count < NEUTRAL else "neutral" if count == NEUTRAL else "averse"
