"""The one exception that means "the input is at fault"."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


class InputError(ValueError):
    """Bad input. The message names the file, place or argument; the command prints it and exits with status 2."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest match if there is one."""
    names = list(known)
    close = get_close_matches(name, names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(names)}.")


def require_whole(name: str, value: object, least: int, most: int | None = None) -> int:
    """`value`, if it is a whole number within the bounds."""
    if not isinstance(value, Integral) or int(value) < least or (most is not None and int(value) > most):
        bounds = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")
    return int(value)
