"""The 15-item Barratt Impulsiveness Scale."""

import re

import numpy as np
import pandas as pd

from foreplan.data.questionnaires.answers import Answers, numbered_columns
from foreplan.data.questionnaires.bis15_key import SUBSCALES, Item, KeySource, read_key
from foreplan.data.tables.sheets import name_key
from foreplan.errors import InputError, unknown

ITEMS = 15
LABELS = {
    label: score
    for score, labels in enumerate(
        (
            ("rarely/never", "never/rarely"),
            ("occasionally",),
            ("often",),
            ("almost always", "almost always/always", "always/almost always"),
        ),
        1,
    )
    for label in labels
}


def score_bis15(
    items: pd.DataFrame, key: KeySource | None, lowest: int | None = None, prefix: str | None = None
) -> pd.DataFrame:
    """Score a row of answers per participant.

    `items` has the columns `bis15_1` to `bis15_15`, or another name (`prefix`) with those numbers, or the columns that
    the key names. An answer is 1 to 4 (0 to 3 with `lowest=0`) or its English label, as given, not yet reversed.
    `key` lists each subscale's five items, with a minus before the reversed ones: a mapping such as
    {"motor": [1, -2, …], "non-planning": […], "attentional": […]}, the text "motor=1,-2,…; non-planning=…; …", or a
    table with the columns `item`, `subscale` and `reversed`.

    The result has the index of `items`, its `participant` and `session` if it has them, and: `bis15_motor`,
    `bis15_non_planning`, `bis15_attentional` (5 to 20), `bis15_total` and `bis15_unscored` (the answers that could not
    be used). A sum with such an answer in it is empty.
    """
    answers, listed = Answers(items), read_key(key)
    if lowest not in (None, 0, 1):
        raise InputError(f"The lowest answer must be 0 or 1, not {lowest!r}.")
    shift, seen = int(lowest == 0), set()

    def points(text: str) -> int | None:
        if code := re.fullmatch(r"(\d)(?: ?[-=:.)(]? ?[^\W\d].*)?", text):
            seen.add(int(code[1]))
            return int(code[1]) + shift if 1 <= int(code[1]) + shift <= 4 else None
        return LABELS.get(re.sub(" ?/ ?| or ", "/", text))

    given = np.array([answers.read(column, points) for column in _columns(items, listed, prefix)], float)
    if lowest is None and seen & {0, 5} and not seen >= {1, 2, 3, 4}:
        raise InputError(
            f"The answers are coded {', '.join(map(str, sorted(seen)))}, not 1 to 4. If they count from 0, give "
            "--lowest 0 (Python: lowest=0); if they count from 1 and the others are mistakes, --lowest 1."
        )
    scored = np.where([[item.reversed] for item in listed], 5 - given, given)
    sums = {scale: scored[[item.subscale == scale for item in listed]].sum(0) for scale in SUBSCALES}
    sums["total"] = scored.sum(0)
    return answers.covariates("bis15", {f"bis15_{name}": pd.array(total, "Int64") for name, total in sums.items()})


def _columns(items: pd.DataFrame, key: list[Item], prefix: str | None) -> list[str]:
    names = {name_key(name): name for name in items.columns}
    if all(item.name.isdecimal() for item in key):
        numbered = dict(enumerate(numbered_columns(items, ITEMS, "bis", prefix), 1))
        columns = [numbered.get(int(item.name)) for item in key]
    else:
        columns = [names.get(name_key(item.name)) for item in key]
    for item, column in zip(key, columns, strict=True):
        if column is None:
            raise unknown("item in the key:", item.name, map(str, range(1, 16) if item.name.isdecimal() else items))
        if columns.count(column) > 1:
            raise InputError(f"The key lists item {item.name} more than once.")
    return [column for column in columns if column is not None]
