"""The wording file: the built-in texts, and a lab's replacements for them."""

import os
import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from foreplan.data import limits
from foreplan.data.questionnaires.bis15 import ITEMS
from foreplan.data.questionnaires.bis15_key import read_key
from foreplan.data.tables.sheets import decode
from foreplan.errors import InputError, unknown
from foreplan.folders import as_path

Texts = Mapping[str, Any]
"""Entries by their dotted names, such as `board.points`."""

EVERYWHERE = ("move_key", "jump_key", "blocks", "practice", "steps")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def wording() -> str:
    """The built-in wording file, to edit or translate."""
    return files(__package__).joinpath("wording.toml").read_text("utf-8")


def built_in_texts() -> dict[str, Any]:
    return _flat(tomllib.loads(wording()))


def read_texts(source: str | os.PathLike[str]) -> dict[str, Any]:
    """The entries of a lab's wording file, checked against the built-in one."""
    path, built_in = as_path(source), built_in_texts()
    text = decode(path, limits.read_bytes(path, limits.MB))
    try:
        entries = _flat(tomllib.loads(text))
        for name, value in entries.items():
            _check_entry(name, value, built_in)
        _check_together(built_in | entries)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML ({error}).") from error
    return entries


def fill(text: str, **values: object) -> str:
    """Replace the named placeholders, and leave the others to the page."""
    return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), text)


def phrase(texts: Texts, name: str, /, **values: object) -> str:
    """An entry, filled in. Among right-to-left words each value is isolated, or it would run into its neighbours."""
    text = texts[name]
    if texts["direction"] == "rtl":
        text = re.sub(rf"\{{({'|'.join(values)})\}}%?", "\u2068\\g<0>\u2069", text)
    return fill(text, **values)


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for name, value in table.items():
        entries |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return entries


def _check_entry(name: str, value: Any, built_in: Texts) -> None:
    if name not in built_in:
        raise unknown("entry", name, [each for each in built_in if each[:3] == name[:3]] or built_in)
    model = built_in[name]
    if isinstance(model, list):
        count = len(model) or ITEMS
        texts = isinstance(value, list) and all(isinstance(each, str) and each.strip() for each in value)
        if not texts or len(value) not in (count, len(model)):
            raise InputError(f"{name} must be a list of {count} texts.")
    elif not isinstance(value, str):
        raise InputError(f"{name} must be a text in quotes.")
    else:
        allowed = dict.fromkeys([*_PLACEHOLDER.findall(model), *EVERYWHERE])
        if name.startswith("consent."):  # keys are assigned only afterwards
            del allowed["move_key"], allowed["jump_key"]
        for used in _PLACEHOLDER.findall(value):
            if used not in allowed:
                raise unknown(f"placeholder in {name}:", used, allowed)


def _check_together(texts: Texts) -> None:
    keys = [key.upper() for key in texts["keys"]]
    if keys[0] == keys[1] or not all(len(key) == 1 and key.isalnum() for key in keys):
        raise InputError("keys must be two different letters or digits.")
    if texts["direction"] not in ("ltr", "rtl"):
        raise InputError('direction must be "ltr" or "rtl".')
    if texts["lottery.a_name"].strip() == texts["lottery.b_name"].strip():
        raise InputError("lottery.a_name and lottery.b_name must differ.")
    if bool(texts["bis15.items"]) != bool(texts["bis15.key"]):
        raise InputError("the BIS-15 needs both bis15.items and bis15.key.")
    key, numbers = texts["bis15.key"], set(map(str, range(1, ITEMS + 1)))
    if key and ("=" not in key or {item.name for item in read_key(key)} != numbers):
        raise InputError(f'bis15.key must list each of the items 1 to {ITEMS} once, as in "motor=1,-2,…; …".')
