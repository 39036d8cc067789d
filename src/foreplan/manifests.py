"""Which files in a folder foreplan wrote, and whether they are still as it wrote them.

The files that were written together form one output. An output that has a record lists them in it, under `files`, so
that the list goes wherever the results go. All others are listed in one hidden file in their folder.
"""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

RECORD = "run.json"
MANIFEST = ".foreplan.json"

Output = dict[str, str | None]
"""Each file's path within the folder, and its digest. A record has none of itself, and version 0.1 stored none."""

# Version 0.1 listed no files for outputs without a record. One telling file of each, and how that file begins:
_UNLISTED = {
    "true-effects.csv": b"term,level,reference,steps",
    "rational-depth.csv": b"strategy,condition,replanning_costs,node_cost,depth",
    "figure-1c.csv": b"T,gain,cost,utility,optimal",
    "screens.csv": b"participant,number,form,tab_leaves,away,reloaded,stored_at",
    "study.js": b'export default {"texts": ',
}


def digest(path: Path) -> str:
    """The SHA-256. Text counts without carriage returns, which Git adds and removes on Windows."""
    checksum = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            checksum.update(chunk if path.suffix in (".nc", ".png") else chunk.replace(b"\r", b""))
    return checksum.hexdigest()


def is_unchanged(path: Path, written: str | None) -> bool:
    return path.is_file() and written in (None, digest(path))


def stay_inside(names: Iterable[str]) -> bool:
    """Whether each name leads to a file within its folder. The folder may have come from anyone."""
    return not any(
        name.startswith("/") or "\\" in name or Path(name).drive or ".." in name.split("/") for name in names
    )


def recorded_files(run: Mapping[str, Any]) -> Output:
    if "files" in run:
        return {**run["files"], RECORD: None}
    names = [f"{name}.csv" for name in run["tables"]]
    if "analysis" in run:
        names += [f"{run['analysis']}.png", f"{run['analysis']}.svg"]
    else:
        names += [f"{model['strategy']}.nc" for model in run["models"]]
        names += [
            "report.html",
            *(f"figures/{name}.{kind}" for name in run.get("figures", ()) for kind in ("svg", "csv")),
        ]
    return dict.fromkeys([*names, RECORD])


def outputs_in(folder: Path) -> list[Output]:
    """A list that cannot be understood vouches for nothing."""
    outputs = []
    for name in (RECORD, MANIFEST):
        try:
            content = json.loads((folder / name).read_bytes())
            if content["format"] >= 1:
                listed = content["outputs"] if name == MANIFEST else [recorded_files(content)]
                outputs += [dict(output) for output in listed if stay_inside(output)]
        except (FileNotFoundError, IsADirectoryError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
            continue
    return outputs


def is_unlisted_output(folder: Path, names: Collection[str]) -> bool:
    """Whether these files are an output that version 0.1 wrote."""
    telling = (name for name in _UNLISTED if name in names and (folder / name).is_file())
    return any((folder / name).read_bytes().startswith(_UNLISTED[name]) for name in telling)


def files_under(folder: Path) -> list[str]:
    return sorted(str(PurePosixPath(path.relative_to(folder))) for path in folder.rglob("*") if path.is_file())


def write_lists(scratch: Path, new: Output, others: list[Output]) -> None:
    """List the `new` output, which is in `scratch`, and the `others` that stay in the folder."""
    if RECORD in new:
        run = json.loads((scratch / RECORD).read_bytes())
        run["files"] = {name: written for name, written in new.items() if name != RECORD}
        (scratch / RECORD).write_text(json.dumps(run, indent=2), encoding="utf-8")
    if outputs := [output for output in (*others, new) if RECORD not in output]:
        (scratch / MANIFEST).write_text(json.dumps({"format": 1, "outputs": outputs}, indent=2), encoding="utf-8")
