"""Output folders. Results are all old or all new, and only foreplan's own files are replaced, when that is asked."""

import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from foreplan import manifests
from foreplan.errors import InputError
from foreplan.manifests import MANIFEST, RECORD, Output

PathLike = str | os.PathLike[str]

_LOCK, _SCRATCH = ".foreplan-lock", ".foreplan-writing"
_JOURNAL = f"{_SCRATCH}/journal.json"
"""Lists the new files. It exists only while old files are being exchanged for them."""


def as_path(path: PathLike) -> Path:
    return Path(os.path.expanduser(path))


def files_among(*arguments: object) -> tuple[Path, ...]:
    """The `inputs` among arguments that may each be a path, a table or None."""
    return tuple(as_path(given).absolute() for given in arguments if isinstance(given, str | os.PathLike))


def require_free(
    folder: PathLike, patterns: Collection[str], overwrite: bool, *, inputs: Iterable[PathLike] = ()
) -> None:
    """Refuse now what `staged` would refuse later. Call it before any long work."""
    folder = _usable(folder)
    settle(folder)
    _replaceable(folder, patterns, (), overwrite, inputs)


@contextmanager
def staged(
    folder: PathLike,
    patterns: Collection[str],
    overwrite: bool,
    *,
    inputs: Iterable[PathLike] = (),
    keep: Collection[str] = (),
) -> Iterator[Path]:
    """Yield a scratch folder whose files take the place of the earlier results in `folder`, once all are written.

    `patterns` are globs for every file that results of this kind can have, or could have in an earlier version.
    `inputs` are the files that the results were made from. `keep` has patterns for those of the earlier files that
    remain part of the results. A failure leaves `folder` as it was, and other writers wait their turn.
    """
    folder, inputs = _usable(folder), tuple(inputs)
    folder.mkdir(parents=True, exist_ok=True)
    # Not `tempfile`: on Windows, files keep the owner-only rights of its folders when they are moved out.
    scratch = folder / _SCRATCH / "new"
    try:
        with _locked(folder):
            _replaceable(folder, patterns, (), overwrite, inputs, keep)
            scratch.mkdir(parents=True)
            yield scratch
            new: Output = {name: manifests.digest(scratch / name) for name in manifests.files_under(scratch)}
            old, others = _replaceable(folder, patterns, new, overwrite, inputs, keep)
            kept = {name: old.pop(name) for name in list(old) if _matches(name, keep)}
            manifests.write_lists(scratch, kept | new, others)
            _exchange(folder, [*old, MANIFEST])
    except OSError as error:
        if error.errno and (error.filename is None or _SCRATCH in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(folder)) from error
        raise


def settle(folder: Path) -> None:
    """Wait for an exchange of files that is under way, or undo one that a killed process left half done."""
    if (folder / _JOURNAL).exists():
        with _locked(folder):
            pass


def _usable(given: PathLike) -> Path:
    folder = as_path(given)
    blocker = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not blocker.is_dir():
        raise InputError(f"{blocker} is a file, so {folder} cannot be the output folder.")
    return folder


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _some(names: Iterable[str]) -> str:
    listed = sorted(names)
    return ", ".join(listed[:4]) + ", …" * (len(listed) > 4)


def _replaceable(
    folder: Path,
    patterns: Collection[str],
    names: Collection[str],
    overwrite: bool,
    inputs: Iterable[PathLike],
    keep: Collection[str] = (),
) -> tuple[Output, list[Output]]:
    """The earlier files that must make way for results of this kind, with these `names`; and the other outputs."""

    def present(names: Iterable[str]) -> list[str]:
        return [name for name in names if os.path.lexists(folder / name)]

    def of_this_kind(name: str) -> bool:
        return name in names or _matches(name, patterns)

    # A file that merely fits a wildcard, such as the user's own figures/mine.svg, is in nobody's way.
    certain = (path for pattern in patterns if "*" not in pattern for path in folder.glob(pattern))
    in_the_way = {*present(names), *(path.relative_to(folder).as_posix() for path in certain)}
    old: Output = {}
    others = []
    for output in manifests.outputs_in(folder):
        if in_the_way.intersection(output):
            old |= output
        elif present(output):
            others.append(output)
    if not old and manifests.is_unlisted_output(folder, in_the_way):
        old = dict.fromkeys(in_the_way)
    going = [name for name in present(in_the_way | old.keys()) if not _matches(name, keep)]

    read = {(status.st_dev, status.st_ino) for status in _statuses(map(as_path, inputs))}
    advice = "Choose another place for the output"
    for name in going:
        if any((status.st_dev, status.st_ino) in read for status in _statuses([folder / name])):
            raise InputError(f"{folder / name} is an input, and the output would replace it. {advice}.")
    if foreign := [name for name in going if name not in old]:
        raise InputError(
            f"{folder} holds {_some(foreign)}, which foreplan has no record of writing, and so never replaces. "
            f"{advice}, or move or delete such files yourself."
        )
    if rest := [name for name in going if not of_this_kind(name)]:
        raise InputError(f"{folder} already holds results of another kind ({_some(rest)}). {advice}.")
    if changed := [name for name in going if not manifests.is_unchanged(folder / name, old[name])]:
        raise InputError(
            f"{folder} holds {_some(changed)}, changed since foreplan wrote there, and so never replaced. "
            f"{advice}, or move or delete such files yourself."
        )
    if going and not overwrite:
        raise InputError(
            f"{folder} already holds results ({_some(going)}). "
            f"{advice}, or replace them with --overwrite (Python: overwrite=True)."
        )
    return old, others


def _statuses(paths: Iterable[Path]) -> Iterator[os.stat_result]:
    return (path.stat() for path in paths if path.exists())


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Be the folder's only writer. The system lifts the lock of a killed process."""
    from filelock import FileLock

    with FileLock(folder / _LOCK):
        try:
            _tidy(folder)
            yield
        finally:
            _tidy(folder)
            with suppress(
                OSError
            ):  # Windows refuses, and filelock removes it there. Waiters notice and make a new one.
                (folder / _LOCK).unlink()


def _exchange(folder: Path, old: list[str]) -> None:
    """Every old file leaves before any new one arrives. The record is there only while all its files are."""
    scratch = folder / _SCRATCH
    new = {name: manifests.digest(scratch / "new" / name) for name in manifests.files_under(scratch / "new")}
    (scratch / "journal").write_text(json.dumps(new), encoding="utf-8")
    os.replace(scratch / "journal", folder / _JOURNAL)
    _move(reversed(_record_last(name for name in old if os.path.lexists(folder / name))), folder, scratch / "old")
    _move(_record_last(new), scratch / "new", folder)
    (folder / _JOURNAL).unlink()


def _tidy(folder: Path) -> None:
    """Undo an unfinished exchange, and remove the scratch folder. This may itself be cut short, and done again."""
    scratch = folder / _SCRATCH
    if (folder / _JOURNAL).exists():
        try:
            new = dict(json.loads((folder / _JOURNAL).read_bytes()))
        except (ValueError, TypeError):
            new = {}
        if not new or not manifests.stay_inside(new):
            raise InputError(f"{folder / _JOURNAL} is damaged. Any earlier results are in {scratch / 'old'}.")
        arrived = (name for name in new if not (scratch / "new" / name).exists())
        ours = _record_last(name for name in arrived if manifests.is_unchanged(folder / name, new[name]))
        _move(reversed(ours), folder, scratch / "new")
        _move(_record_last(manifests.files_under(scratch / "old")), scratch / "old", folder)
        (folder / _JOURNAL).unlink()
    shutil.rmtree(scratch, ignore_errors=True)


def _record_last(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (name in (RECORD, MANIFEST), name))


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        if os.path.lexists(target / name):
            raise InputError(f"{target / name} is in the way of {source / name}. Move it, and try again.")
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        os.replace(source / name, target / name)
