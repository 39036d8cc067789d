"""Which BIS-15 item belongs to which subscale, and which are reversed. Versions differ, so the user says."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from foreplan.data.tables import cells
from foreplan.data.tables.sheets import TableSource, name_key, open_sheet
from foreplan.errors import InputError

KeySource: TypeAlias = TableSource | Mapping[str, Iterable[int | str]]

SUBSCALES = ("motor", "non_planning", "attentional")
PER_SUBSCALE = 5
FORM = (
    'Write it as "motor=…; non-planning=…; attentional=…" with five items each, separated by commas, and a minus '
    "before each reversed item; or give a table with the columns item, subscale and reversed."
)
_SPELLINGS = {name_key(name): name for name in SUBSCALES} | {"attention": "attentional"}


class Item(NamedTuple):
    """`name` is the item's number or its column's name."""

    name: str
    subscale: str
    reversed: bool


def read_key(key: KeySource | None) -> list[Item]:
    if key is None:
        raise InputError(f"BIS-15 versions order their items differently, so it needs --key (Python: key=). {FORM}")
    if isinstance(key, str) and "=" in key and not os.path.isfile(key):
        parts = re.split(r"(?i)(?<![a-z])((?:non[-_ ]?)?[a-z]+)\s*=", key)
        if parts[0].strip():
            raise InputError(f"The key starts with {parts[0].strip()!r}, which is no subscale. {FORM}")
        listed = zip(parts[1::2], parts[2::2], strict=True)
        items = [_signed(item, scale) for scale, members in listed for item in re.findall(r"[^,;\s]+", members)]
    elif isinstance(key, Mapping):
        items = [_signed(str(item), scale) for scale, members in key.items() for item in members]
    else:
        items = _from_table(key)
    counts = Counter(item.subscale for item in items)
    for scale in SUBSCALES:
        if counts[scale] != PER_SUBSCALE:
            raise InputError(f"The key gives {scale} {counts[scale]} items, not {PER_SUBSCALE}. {FORM}")
    return items


def as_mapping(items: list[Item]) -> dict[str, list[str]]:
    """A key that has been read, in a form that `read_key` takes."""
    return {scale: ["-" * item.reversed + item.name for item in items if item.subscale == scale] for scale in SUBSCALES}


def _subscale(name: str) -> str:
    if name_key(name) not in _SPELLINGS:
        raise InputError(f"The key names the subscale {name!r}, but they are motor, non-planning and attentional.")
    return _SPELLINGS[name_key(name)]


def _signed(item: str, scale: str) -> Item:
    match = re.fullmatch(r"[-−–](.+)|(\d+)[rR]", item.strip())
    return Item((match[1] or match[2]) if match else item.strip(), _subscale(scale), match is not None)


def _from_table(source: TableSource) -> list[Item]:
    names = ("item", "subscale", "reversed")
    sheet = open_sheet(source, lambda keys: len(keys & {"item", "subscale"}), "key", "item, subscale and reversed")
    sheet = sheet.spelled(names)
    sheet.require(names)
    flags = cells.flags(sheet, "reversed", also_yes=["r"])
    if not flags.any():
        dashes = cells.text(sheet, "reversed").isin(["-", "–"])
        cells.refuse(sheet, "reversed", dashes, "could mean reversed or not. Write yes or no")
    rows = zip(cells.text(sheet, "item", required=True), cells.text(sheet, "subscale", required=True), strict=True)
    return [Item(item, _subscale(scale), bool(flag)) for (item, scale), flag in zip(rows, flags, strict=True)]
