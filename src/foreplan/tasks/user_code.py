"""Code of the user's own: loading it from `FILE.py:NAME`, and reporting its exceptions as bad input."""

import hashlib
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, SupportsIndex, TypeVar

from foreplan.errors import InputError, unknown

_PACKAGE = Path(__file__).parents[1]


class Source(NamedTuple):
    """The file and variable that a definition was loaded from."""

    path: str
    variable: str
    sha256: str


@dataclass(frozen=True)
class Definition:
    """A task or a part. One that was loaded from a file reaches other processes by being loaded there too.

    So does a part among the strategies of such a task, which is then its `holder`.
    """

    source: Source | None = field(default=None, init=False, compare=False, repr=False)
    holder: Any = field(default=None, init=False, compare=False, repr=False)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if self.holder is not None:
            return _held_part, (self.holder, _held(self.holder.strategies).index(self))
        return super().__reduce_ex__(protocol) if self.source is None else (_load_again, (self.source, type(self)))


Kind = TypeVar("Kind", bound=Definition)


def names_a_file(text: str) -> bool:
    return ":" in text or text.lower().endswith(".py")


def load_definition(text: str, kind: type[Kind]) -> Kind:
    """Run the file and take the variable. `:NAME` may be left out if the file defines just one of that kind."""
    file, variable = (text, "") if text.lower().endswith(".py") else text.rpartition(":")[::2]
    path, what = Path(os.path.expanduser(file)).resolve(), kind.__name__.lower()
    if path.suffix.lower() != ".py":
        raise InputError(f"A {what} of your own is given as FILE.py:NAME, not as {text!r}.")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{file}: the file of the {what} cannot be read ({error.strerror}).") from error
    module = _run(path, content)
    contents = vars(module)
    found = [name for name, value in contents.items() if isinstance(value, kind)]
    if variable in contents and variable not in found:
        raise InputError(
            f"{file}: {variable} is a {type(contents[variable]).__name__}, not a foreplan.{kind.__name__}."
        )
    if not found:
        raise InputError(f"{file} defines no foreplan.{kind.__name__}.")
    if not variable and len(found) > 1:
        raise InputError(f"{file} defines {' and '.join(found)}. Name one, as in {file}:{found[-1]}.")
    if variable and variable not in found:
        raise unknown(f"{what} in {file}:", variable, found)
    return _marked(Source(str(path), variable or found[0], hashlib.sha256(content).hexdigest()), module)


@cache
def _marked(source: Source, module: ModuleType) -> Any:
    """A copy that knows its source. The original may be one that the file only imported."""
    definition = replace(getattr(module, source.variable))
    object.__setattr__(definition, "source", source)
    for part in _held(getattr(definition, "strategies", ())):
        object.__setattr__(part, "holder", definition)
    return definition


def _held(summands: Iterable[Any]) -> list[Definition]:
    """The parts in some names, parts and sums."""
    found = ([each] if isinstance(each, Definition) else _held(getattr(each, "terms", ())) for each in summands)
    return [part for parts in found for part in parts]


def _held_part(task: Any, index: int) -> Definition:
    return _held(task.strategies)[index]


@cache
def _run(path: Path, content: bytes) -> ModuleType:
    """Run a file once for each content. As under `python FILE`, it can import what lies beside it."""
    module = ModuleType(f"_foreplan_{hashlib.sha256(os.fsencode(path) + content).hexdigest()[:16]}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    sys.path.insert(0, str(path.parent))
    try:
        exec(compile(content, str(path), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be loaded: {explained(error)}") from error
    finally:
        sys.path.remove(str(path.parent))
    return module


def _load_again(source: Source, kind: type[Kind]) -> Kind:
    definition = load_definition(f"{source.path}:{source.variable}", kind)
    if definition.source != source:
        raise InputError(f"{source.path} has changed since this run began. Start the run again.")
    return definition


def explained(error: BaseException) -> str:
    """An exception in one sentence, with the last line of the user's code that it passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_the_users(frame)]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    text = str(error).strip().partition("\n")[0].removesuffix(".")
    return f"{text if isinstance(error, InputError) else f'{type(error).__name__}: {text}'}{place}."


def _is_the_users(frame: traceback.FrameSummary) -> bool:
    file, path = frame.filename, Path(frame.filename)
    if (file, frame.name) == ("<string>", "__init__"):  # a dataclass's
        return False
    return not (path.is_relative_to(_PACKAGE) or path.is_relative_to(Path(os.__file__).parent) or "-packages" in file)


@dataclass(frozen=True)
class Guarded:
    """`function`, whose exceptions become an `InputError` that starts with `place` and ends with `advice`."""

    function: Callable
    place: str
    advice: str = ""

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self.function(*arguments)
        except MemoryError:
            raise
        except Exception as error:
            raise InputError(f"{self.place} failed: {explained(error)}{self.advice}") from error


def guard(function: Any, place: str, advice: str = "") -> Any:
    """The function as `Guarded`, just once; None stays None."""
    if function is not None and not callable(function):
        raise InputError(f"{place} must be a function, not {function!r}.")
    plain = function.function if isinstance(function, Guarded) else function
    return plain and Guarded(plain, place, advice)
