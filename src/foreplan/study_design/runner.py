"""Many independent studies: run on any executor, saved one by one, and resumed after an interruption."""

import json
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from foreplan.analysis.rehearsal import Tables
from foreplan.errors import InputError
from foreplan.fitting.progress import progress_bars
from foreplan.fitting.provenance import LIBRARIES, library_versions

Labels = Mapping[str, Any]
"""The arguments that set one study apart from the others. They become the first columns of its tables."""


class Finished(NamedTuple):
    tables: Tables
    resumed: int


def run_studies(
    name: str,
    work: Callable[..., Tables],
    studies: Sequence[Labels],
    executor: Executor,
    store: Path | None,
    progress: bool | None,
) -> Finished:
    """Call `work(**labels)` for each study that `store` lacks, and stack all their tables in the order of `studies`.

    `store` must belong to this `work` alone.
    """
    done: dict[int, Tables] = {}
    if store is not None:
        store.mkdir(parents=True, exist_ok=True)
        done = {index: own for index, labels in enumerate(studies) if (own := _load(store, labels))}
    resumed = len(done)
    futures = {}
    try:
        with progress_bars(progress) as bar, bar(name) as report:

            def show() -> None:
                failed = sum(int((~own["fits"]["converged"]).sum()) for own in done.values())
                stage = f"{len(done)} of {len(studies)} studies" + f", {failed} fits not converged" * bool(failed)
                report(stage, len(done) - resumed, len(studies) - resumed)

            show()
            for index, labels in enumerate(studies):
                if index not in done:
                    futures[executor.submit(_as_text, work, labels, library_versions())] = index
            for future in as_completed(futures):
                index, text = futures.pop(future), future.result()
                if store is not None:
                    _save(store, studies[index], text)
                done[index] = _from_text(text)
                show()
    finally:
        for future in futures:
            future.cancel()
    labelled = [
        {key: table.assign(**labels)[[*labels, *table]] for key, table in done[index].items()}
        for index, labels in enumerate(studies)
    ]
    return Finished({key: pd.concat([own[key] for own in labelled], ignore_index=True) for key in done[0]}, resumed)


def _as_text(work: Callable[..., Tables], labels: Labels, versions: Mapping[str, str]) -> str:
    """Every result takes this one form, which keeps each digit, whether it comes from a thread, a cluster or a file."""
    for name in LIBRARIES:
        if (own := library_versions()[name]) != versions[name]:
            raise InputError(f"A worker has {name} {own}, and this machine {versions[name]}. Install the same on both.")
    return json.dumps({key: table.to_dict("list") for key, table in work(**labels).items()})


def _from_text(text: str) -> Tables:
    return {key: pd.DataFrame(columns) for key, columns in json.loads(text).items()}


def _path(store: Path, labels: Labels) -> Path:
    return store / f"{sha256(json.dumps(labels).encode()).hexdigest()[:24]}.json"


def _save(store: Path, labels: Labels, text: str) -> None:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=store, suffix=".part", delete=False) as file:
        file.write(text)
    os.replace(file.name, _path(store, labels))


def _load(store: Path, labels: Labels) -> Tables | None:
    """None if the study has yet to be run, or if a crash left its file damaged."""
    try:
        return _from_text(_path(store, labels).read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return None
