"""Cells that hold a list: as people type it, as Python, R and MATLAB print it, or as an object in a DataFrame."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from foreplan.data.tables import cells
from foreplan.data.tables.sheets import Sheet
from foreplan.tasks.lists import list_text

_TOKEN = re.compile(
    r"""\s*(?:(?P<open>[\[{]|(?:c|list|array)?\()|(?P<close>[\])}])|(?P<separator>[,;|])"""
    r"""|(?P<quoted>"(?:[^"\\]|\\.)*"|'[^']*'|[“„][^“”]*[“”]|‘[^’]*’)|(?P<word>[^\s\[\](){},;|"']+)|(?P<stray>\S))"""
)
_NUMPY_SCALAR = re.compile(r"\bnp\.\w{1,12}\(([^()]*)\)")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?")
_CONSTANTS = {"true": 1, "false": 0, "none": None, "null": None}
_CLOSING = {"[": "]", "(": ")", "{": "}"}
_FORM = "Write a list like [1, 2.5, 3] or [[1, 2], []], with text in quotes"


@dataclass
class _Open:
    """A list that is being read. `awaits` is whether an item may come without a gap standing for a separator."""

    closing: str
    items: list = field(default_factory=list)
    separators: set[str] = field(default_factory=set)
    awaits: bool = True

    def add(self, item: Any) -> None:
        self.separators |= set() if self.awaits else {" "}
        self.items.append(item)
        self.awaits = False

    def finished(self) -> list:
        if len(self.separators) > 1:
            raise ValueError("mixes separators, so it could be read in more than one way")
        return self.items


def read_lists(sheet: Sheet, column: str) -> pd.api.extensions.ExtensionArray:
    """Each cell in the spelling of `list_text`."""
    sheet = _with_text(sheet, column)
    codes, words = pd.factorize(cells.text(sheet, column, required=True))
    texts, kinds = [], []
    for code, word in enumerate(words):
        try:
            if sheet.decimal_comma and re.fullmatch(r"-?\d+,\d+", word):
                raise ValueError("could be one number or two")
            items, found = _parse(word)
            texts.append(list_text(items))
            kinds.append(found)
        except ValueError as error:
            cells.refuse(sheet, column, codes == code, f"{error}. {_FORM}")
    if any("number" in found for found in kinds):
        mixed = np.array(["word" in found for found in kinds])[codes]
        cells.refuse(sheet, column, mixed, f"has an item that is not a number, unlike others in this column. {_FORM}")
    return pd.array(texts, dtype="str").take(codes)


def _with_text(sheet: Sheet, column: str) -> Sheet:
    """A DataFrame's lists and arrays, written out."""
    held = sheet.cells[column].to_numpy(object, copy=True)
    for row in np.flatnonzero(~pd.isna(held)):
        try:
            held[row] = held[row] if isinstance(held[row], str) else list_text(held[row])
        except ValueError as error:
            raise sheet.error(f"the list {error}.", column, row) from None
    return replace(sheet, cells=sheet.cells.assign(**{column: held}))


def _parse(text: str) -> tuple[list, set[str]]:
    """The items, and whether any is a `number` or an unquoted `word`. The outermost brackets may be left out."""
    nest, found = [_Open("")], set[str]()
    for token in _TOKEN.finditer(_NUMPY_SCALAR.sub(r"\1", text)):
        kind, word, inner = token.lastgroup, token[0].strip(), nest[-1]
        if kind == "open":
            nest.append(_Open(_CLOSING[word[-1]]))
        elif word == inner.closing:
            nest.pop()
            nest[-1].add(inner.finished())
        elif kind == "separator" and not inner.awaits:
            inner.separators.add(word)
            inner.awaits = True
        elif kind == "quoted":
            inner.add(json.loads(word) if word[0] == '"' else word[1:-1])
        elif kind == "word":
            inner.add(_item(word, found))
        else:
            raise ValueError(f"has a {word} out of place")
    if len(nest) > 1:
        raise ValueError("has a bracket that is not closed")
    items = nest[0].finished()
    return items[0] if len(items) == 1 and isinstance(items[0], list) and not nest[0].separators else items, found


def _item(word: str, found: set[str]) -> Any:
    plain = word.casefold().replace("−", "-")
    if _NUMBER.fullmatch(plain):
        found.add("number")
        return int(plain) if plain.lstrip("+-").isdigit() else float(plain)
    if plain in _CONSTANTS:
        return _CONSTANTS[plain]
    if plain in {*cells.NO_VALUE, "inf", "-inf", "...", "…"} or re.fullmatch(r"-?\d+:-?\d+", plain):
        raise ValueError(f"has {word} in place of its items")
    found.add("word")
    return word
