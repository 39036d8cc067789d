"""Raw cells as text, numbers or one of a list of values. Whatever does not fit is refused with its row and column."""

import os
import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foreplan.data.tables.sheets import Sheet
from foreplan.tasks.labels import label as state_label

_NO_LEVEL = frozenset({"n/a", "n.a.", "#n/a", "#nv", "<na>", "nan", "#null!", "?", "consent_revoked", "data_expired"})
"""What stands for a missing value anywhere. The last two are Prolific's."""
_PERHAPS_LEVEL = frozenset({"na", "null", ".", "-", "–", "—"})
NO_VALUE = _NO_LEVEL | _PERHAPS_LEVEL | {""}
"""What stands for a missing value where a number or a listed value is expected."""
SLOWEST_MEDIAN = 100
"""In seconds. Nobody's usual response takes this long, and nobody's takes so few milliseconds."""
_YES, _NO = ("yes", "true", "1", "y", "x", "ja", "wahr"), ("no", "false", "0", "n", "nein", "falsch")

_GROUPING = "[ '’]"
_NOTATIONS = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)([1-9]\d{{0,2}}(({_GROUPING}|[{other}])\d{{3}})+|\d*)([{mark}]\d*)?(e[+-]?\d+)?", re.I
    )
    for mark, other in (".,", ",.")
}


def as_text(cell: Any) -> str:
    """A cell without surrounding space. A whole number has no decimal point."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return unicodedata.normalize("NFC", str(cell).strip()).replace("\xa0", " ")


def name_as_text(name: str) -> str:
    """A file's or folder's name as an ID or level, even if it is not valid Unicode."""
    return as_text(os.fsencode(name).decode(errors="replace"))


def is_empty(sheet: Sheet, column: str) -> bool:
    return not any(map(as_text, sheet.distinct(column)[1]))


def text(sheet: Sheet, column: str, *, required: bool = False) -> pd.api.extensions.ExtensionArray:
    codes, cells = sheet.distinct(column)
    values = pd.array([as_text(cell) or None for cell in cells], dtype="str")
    if required:
        _refuse_empty(sheet, column, values.isna()[codes])
    return values.take(codes)


def levels(sheet: Sheet, column: str, *, required: bool = False) -> pd.api.extensions.ExtensionArray:
    """Text in which spellings that differ only in letter case become the commonest one. Genotypes (Aa) keep theirs."""
    codes, words = pd.factorize(text(sheet, column))
    gaps = _missing_marks(sheet, column, list(words), codes)
    codes = np.where(np.array([*(word in gaps for word in words), True])[codes], -1, codes)
    if required:
        _refuse_empty(sheet, column, codes < 0)
    uses = np.bincount(codes[codes >= 0], minlength=len(words))
    keys = [word if re.fullmatch(r"(?i)((\w)/?\2)+", word) else word.casefold() for word in words]
    spelling = {key: word for _, word, key in sorted(zip(uses, words, keys, strict=True))}
    return pd.array([spelling[key] for key in keys], dtype="str").take(codes, allow_fill=True)


def _missing_marks(sheet: Sheet, column: str, words: list[str], codes: np.ndarray) -> set[str]:
    """The words that say that a value is missing. `NA` and the like are levels where the table speaks for that."""
    if column in sheet.without_codes:
        return set()
    certain, doubtful = ({word for word in words if word.casefold() in marks} for marks in (_NO_LEVEL, _PERHAPS_LEVEL))
    if "NA" in doubtful and sheet.na_is_missing:
        certain.add("NA")
    others = set(words) - certain - doubtful
    if sheet.literal or len(others) < 2 or "+" in others:
        return certain
    if "NA" in doubtful - certain and all(re.fullmatch("[A-Z]{2}", word) for word in others):
        advice = f"Give --missing NA if it is missing, or --missing {column}= if it is a level (Python: missing=)"
        refuse(sheet, column, codes == words.index("NA"), f"could be a level like {min(others)}, or missing. {advice}")
    return certain | doubtful


def blanked(sheet: Sheet, column: str, codes: Iterable[str]) -> pd.Series:
    """The column with gaps in place of these codes, however they are written: 999, 999.0 or 999,00."""
    spellings = {_loosely(code).replace(",", ".") for code in codes}
    index, cells = sheet.distinct(column)
    coded = np.array([_loosely(as_text(cell)).replace(",", ".") in spellings for cell in cells])[index]
    return sheet.cells[column].mask(coded) if coded.any() else sheet.cells[column]


def seconds(sheet: Sheet, column: str, participant: Any, advice: str = "") -> np.ndarray:
    """Response times whose unit the column's name does not state. Anyone's that cannot be seconds are refused."""
    times = durations(sheet, column)
    each = pd.Series(times).groupby(np.asarray(participant))
    slow = (each.transform("median") > SLOWEST_MEDIAN).to_numpy()
    if not slow.all():  # a single long pause is no sign of another unit
        slow = slow & (each.transform("count") >= 3).to_numpy()
    problem = f"looks like milliseconds, but the column must hold seconds. Divide it by 1000{advice}"
    refuse(sheet, column, slow & (times > SLOWEST_MEDIAN), problem)
    return times


def durations(sheet: Sheet, column: str) -> np.ndarray:
    times = numbers(sheet, column)
    refuse(
        sheet, column, times < 0, "is negative. Leave the cell empty where there is no time, or give it as --missing"
    )
    return times


def numbers(sheet: Sheet, column: str, *, required: bool = False) -> np.ndarray:
    """Finite floats, and NaN where there is no value."""
    values, misfits = _parse_numbers(sheet, column)
    refuse(sheet, column, misfits | np.isinf(values), "is not a number")
    if required:
        _refuse_empty(sheet, column, np.isnan(values))
    return values


def counts(sheet: Sheet, column: str, limit: int) -> np.ndarray:
    values = numbers(sheet, column, required=True)
    refuse(
        sheet, column, (values % 1 != 0) | (values < 1) | (values > limit), f"is not a whole number from 1 to {limit:,}"
    )
    return values.astype(int)


def choices(sheet: Sheet, column: str, allowed: Sequence[Hashable], *, required: bool = False) -> np.ndarray:
    """Each cell's index into `allowed`, and -1 where there is no value."""
    exact = {as_text(value): index for index, value in enumerate(allowed)}
    loose = dict.fromkeys((*NO_VALUE, "none"), -1) | {_loosely(label): index for label, index in exact.items()}
    codes, cells = sheet.distinct(column)
    written = (state_label(cell) if isinstance(cell, tuple) else as_text(cell) for cell in cells)
    indices = np.array([exact.get(label, loose.get(_loosely(label), -2)) for label in written])[codes]
    refuse(sheet, column, indices == -2, f"is not one of {', '.join(list(exact)[:12])}{', …' * (len(exact) > 12)}")
    if required:
        _refuse_empty(sheet, column, indices == -1)
    return indices


def plain_words(sheet: Sheet, column: str) -> set[str]:
    """The column's different values in lower case, with `yes` and `no` for all their spellings."""
    spelling = dict.fromkeys(_YES, "yes") | dict.fromkeys(_NO, "no")
    words = {_loosely(as_text(cell)) for cell in sheet.cells[column].dropna().map(str).unique()} - NO_VALUE
    return {spelling.get(word, word) for word in words}


def flags(sheet: Sheet, column: str, also_yes: Sequence[str] = ()) -> np.ndarray:
    """Which cells say yes. An empty one says no."""
    return choices(sheet, column, (*_NO, *_YES, *also_yes)) >= len(_NO)


def labels(allowed: Sequence[Hashable], indices: np.ndarray, *, gaps: bool = False) -> Any:
    """The inverse of `choices`. With `gaps`, the result has a type that can hold missing values."""
    values = pd.Series(list(allowed))
    return values.astype("Int64" if gaps and values.dtype.kind == "i" else values.dtype).array.take(
        indices, allow_fill=True
    )


def predictor(sheet: Sheet, column: str) -> Any:
    """A column of the user's own: numbers or truth values if every value is one, and otherwise text."""
    raw = sheet.cells[column]
    if raw.dtype.kind in "iuf":
        return compact(numbers(sheet, column))
    words = levels(sheet, column)
    if {word.casefold() for word in words.unique().dropna()} in ({"true"}, {"false"}, {"true", "false"}):
        return pd.Series(words).str.casefold().map({"true": True, "false": False}).astype("boolean").array
    padded_codes = any(re.fullmatch(r"0\d+", word) for word in words.unique().dropna())
    if padded_codes or isinstance(raw.dtype, pd.CategoricalDtype):
        return words
    values, misfits = _parse_numbers(sheet, column)
    different_numbers = len(np.unique(values[np.isfinite(values)]))
    if not different_numbers:
        return words
    if misfits.any() and different_numbers <= max(2, len(words[misfits].unique())):
        return words
    if np.nanmax(np.abs(values[np.isfinite(values)])) > 2**53 and all(map(str.isdigit, words.unique().dropna())):
        return words  # long serial numbers, which a float would round
    problem = "is not a number, unlike most of this column. Correct it, leave the cell empty, or give it as --missing"
    refuse(sheet, column, misfits | np.isinf(values), problem)
    return compact(values)


def compact(values: np.ndarray) -> np.ndarray:
    """Integers if every value is whole."""
    return values.astype(int) if ((values == np.round(values)) & (np.abs(values) <= 2**53)).all() else values


def refuse(sheet: Sheet, column: str, faulty: np.ndarray, problem: str) -> None:
    """Raise for the first faulty cell, if there is one."""
    if faulty.any():
        position = faulty.argmax()
        others = f" ({faulty.sum():,} rows have this fault)" if faulty.sum() > 1 else ""
        raise sheet.error(f"{as_text(sheet.cells[column].iloc[position])[:60]!r} {problem}{others}.", column, position)


def _refuse_empty(sheet: Sheet, column: str, empty: np.ndarray) -> None:
    if empty.any():
        raise sheet.error("a value is needed here.", column, empty.argmax())


def _plainly(label: str) -> str:
    return unicodedata.normalize("NFKC", label).replace("−", "-").casefold()


def _loosely(label: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", _plainly(label))


def _parse_numbers(sheet: Sheet, column: str) -> tuple[np.ndarray, np.ndarray]:
    """The values, and which cells hold something that is no number."""
    raw = sheet.cells[column]
    if raw.dtype.kind in "iuf":
        return raw.to_numpy(float, na_value=np.nan), np.zeros(len(raw), bool)
    codes, cells = sheet.distinct(column)
    words = [str(cell) for cell in cells]
    if not sheet.decimal_comma and not re.search(r"[^\d.e+\-]", "".join(words)):
        try:
            return np.array([word or "nan" for word in words], float)[codes], np.zeros(len(raw), bool)
        except ValueError:
            pass
    words = [_plainly(as_text(word)) for word in words]
    point, comma = (np.array([_read_number(word, mark) for word in words]) for mark in ".,")
    unclear = (point != comma) & ~np.isnan(point) & ~np.isnan(comma)  # such as 1,234
    only_point, only_comma = (np.isnan(comma) & ~np.isnan(point)).any(), (np.isnan(point) & ~np.isnan(comma)).any()
    if only_point != only_comma:
        use_comma = only_comma
    else:
        has_comma = np.array(["," in word for word in words])
        use_comma = sheet.decimal_comma
        doubtful = unclear & (only_point | (has_comma != use_comma))
        problem = (
            "could have decimals or thousands. Write the column's numbers without thousands marks, as 1234 or 1.2340"
        )
        refuse(sheet, column, doubtful[codes], problem)
    first, second = (comma, point) if use_comma else (point, comma)
    values = np.where(np.isnan(first), second, first)
    return values[codes], (np.isnan(values) & np.array([word not in NO_VALUE for word in words]))[codes]


def _read_number(word: str, mark: str) -> float:
    """The number that `word` is if `mark` is the decimal mark, or NaN."""
    if not _NOTATIONS[mark].fullmatch(word):
        return np.nan
    return float(re.sub(rf"[^\de+\-{mark}]", "", word).replace(",", "."))
