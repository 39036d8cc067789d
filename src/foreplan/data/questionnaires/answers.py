"""What all scoring shares: finding the items' columns, reading single answers, and naming those that cannot be used."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from foreplan.data.study import some_of
from foreplan.data.tables.cells import NO_VALUE, as_text
from foreplan.data.tables.sheets import name_key
from foreplan.errors import InputError

UNSCORED = "_unscored"
"""The ending of the column that names a participant's missing and unusable answers."""

_NUMBERED = re.compile(r"(.*?)(\d{1,3})[\])]?(?:[_.]?r)?", re.I | re.S)


def plain(cell: Any) -> str:
    """An answer in lower case, with ordinary dashes, apostrophes and spaces. Empty if there is none."""
    if cell is None or cell is pd.NA:
        return ""
    text = unicodedata.normalize("NFKC", as_text(cell)).casefold()
    text = " ".join(text.replace("−", "-").replace("–", "-").replace("’", "'").split())
    return "" if text in NO_VALUE else re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", text)


class Answers:
    """A table of answers that keeps note, for each row, of those that were missing or made no sense."""

    def __init__(self, items: pd.DataFrame) -> None:
        if not isinstance(items, pd.DataFrame):
            raise InputError(f"The answers must be a DataFrame, not {type(items).__name__}.")
        self.items = items
        self.faults: list[list[str]] = [[] for _ in range(len(items))]

    def read(self, column: str, meaning: Callable[[str], Any]) -> list[Any]:
        """Each row's answer as `meaning` gives it for the `plain` text, and None where there is none to use."""
        known: dict[str, Any] = {}
        values = []
        for row, cell in enumerate(self.items[column].tolist()):
            text = plain(cell)
            if text not in known:
                known[text] = meaning(text) if text else None
            if known[text] is None:
                self.faults[row].append(f"{column} is {as_text(cell)[:40]!r}" if text else f"{column} is missing")
            values.append(known[text])
        return values

    def covariates(self, scale: str, scores: Mapping[str, Any]) -> pd.DataFrame:
        """The scores between the rows' labels and their faults, on the index of the answers."""
        labels = {name: self.items[name].array for name in ("participant", "session") if name in self.items}
        faults = pd.array(["; ".join(of_row) or None for of_row in self.faults], "str")
        return pd.DataFrame({**labels, **scores, scale + UNSCORED: faults}, self.items.index)


def numbered_columns(items: pd.DataFrame, count: int, likely: str, prefix: str | None) -> list[str]:
    """The columns of items 1 to `count`: the one such series, or the one whose names start with `prefix`.

    Among several series, the only one whose name matches the pattern `likely` is taken.
    """
    series: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for name in map(str, items.columns):
        if match := _NUMBERED.fullmatch(name):
            series[_stem(match[1])].append((int(match[2]), name))
    whole = {
        stem: [name for _, name in sorted(members)]
        for stem, members in series.items()
        if sorted(number for number, _ in members) == list(range(1, count + 1))
    }
    if prefix is not None:
        found = [stem for stem in whole if stem == _stem(prefix)]
    else:
        named = [stem for stem, members in series.items() if re.match(likely, stem) and len(members) > 1]
        found = [stem for stem in whole if stem in named or not named]
    if len(found) > 1:
        firsts = " or ".join(whole[stem][0] for stem in found)
        raise InputError(
            f"The items could start at {firsts}. Say how their names begin with --prefix (Python: prefix=)."
        )
    if not found:
        start = "" if prefix is None else f" {prefix!r} and"
        raise InputError(
            f"Found no {count} columns whose names are{start or ' one word and'} the numbers 1 to {count}. "
            f"The columns are {some_of(map(str, items.columns), most=30)}."
        )
    return whole[found[0]]


def _stem(name: str) -> str:
    return name_key(name).strip("[(")
