"""Many independent studies: run on any executor, saved one by one, and resumed after an interruption."""

import json
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from typing import Any, NamedTuple

import pandas as pd

from foreplan.checkpoints import Checkpoints
from foreplan.errors import InputError
from foreplan.fitting.progress import progress_bars
from foreplan.fitting.provenance import LIBRARIES, library_versions
from foreplan.study_design.rehearsal import Tables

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
    store: Checkpoints | None,
    key: Any,
    progress: bool | None,
) -> Finished:
    """Call `work(**labels)` for each study that `store` lacks, and stack all their tables in the order of `studies`.

    `key` must tell this `work` from any other.
    """
    stored = (store.load([key, labels]) if store else None for labels in studies)
    done = {index: _from_text(text) for index, text in enumerate(stored) if text}
    resumed = len(done)
    futures = {}
    try:
        with progress_bars(progress) as bar, bar(name) as report:

            def show() -> None:
                failed = sum(int((~tables["fits"]["converged"]).sum()) for tables in done.values())
                stage = f"{len(done)} of {len(studies)} studies" + f", {failed} fits not converged" * bool(failed)
                report(stage, len(done) - resumed, len(studies) - resumed)

            show()
            for index, labels in enumerate(studies):
                if index not in done:
                    futures[executor.submit(_as_text, work, labels, library_versions())] = index
            for future in as_completed(futures):
                index, text = futures.pop(future), future.result()
                if store is not None:
                    store.save([key, studies[index]], text.encode())
                done[index] = _from_text(text)
                show()
    finally:
        for future in futures:
            future.cancel()
    labelled = [
        {title: table.assign(**labels)[[*labels, *table]] for title, table in done[index].items()}
        for index, labels in enumerate(studies)
    ]
    stacked = {title: pd.concat([tables[title] for tables in labelled], ignore_index=True) for title in done[0]}
    return Finished(stacked, resumed)


def _as_text(work: Callable[..., Tables], labels: Labels, versions: Mapping[str, str]) -> str:
    """Every result takes this one form, which keeps each digit, whether it comes from a thread, a cluster or a file."""
    for name in LIBRARIES:
        if (used := library_versions()[name]) != versions[name]:
            raise InputError(
                f"A worker has {name} {used}, and this machine {versions[name]}. Install the same version."
            )
    return json.dumps({key: table.to_dict("list") for key, table in work(**labels).items()})


def _from_text(text: str | bytes) -> Tables:
    return {key: pd.DataFrame(columns) for key, columns in json.loads(text).items()}
