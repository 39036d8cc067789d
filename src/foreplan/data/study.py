"""A study: checked trials, and the record of how they were read."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from foreplan.data.tables.written import write_table
from foreplan.errors import InputError
from foreplan.folders import staged
from foreplan.tasks import Task


class LeftOut(NamedTuple):
    """Someone who is not in the study, and why. If only one of their sessions is out, the reason starts with it."""

    participant: str
    reason: str


def some_of(names: Iterable[str], between: str = ", ", most: int = 8) -> str:
    """A list for a sentence, cut short if it is long."""
    listed = list(names)
    return between.join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def nobody_left(reasons: Iterable[str]) -> InputError:
    return InputError(f"Nobody is left in the study: {some_of(sorted(set(reasons)), '; ', 5)}.")


@dataclass(frozen=True, eq=False)
class Study:
    """Trials that passed every check.

    `trials` is the trial table, covariates joined, with a fresh index. Each participant's rows are together, sorted by
    session, block and step. It always has `participant`, `block`, `step`, `steps`, the task's columns and condition,
    `state`, `action` (missing: no response) and `next_state`. `inputs` maps each file read to its SHA-256, `options`
    holds the reading options as JSON values, and `notes` are sentences about the reading. `sources` are the absolute
    paths of the files that were read, so that no output replaces them; they are never stored. `unnamed` are
    the columns of the user's tables that were not asked for. A formula may name them; otherwise they are neither stored
    nor tested, since they could identify people.
    """

    task: Task
    trials: pd.DataFrame
    left_out: tuple[LeftOut, ...] = ()
    notes: tuple[str, ...] = ()
    inputs: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    sources: tuple[Path, ...] = ()
    unnamed: tuple[str, ...] = ()

    @property
    def block_key(self) -> list[str]:
        """The columns that identify a block."""
        return [name for name in ("participant", "session", "block") if name in self.trials]

    @cached_property
    def blocks(self) -> pd.DataFrame:
        """One row per block: its first step's row, with `start` for its first state."""
        first = self.trials[self.trials["step"] == 1].reset_index(drop=True)
        return first.assign(start=first["state"])

    @cached_property
    def participants(self) -> list[str]:
        return list(self.trials["participant"].unique())

    def without(self, reasons: Mapping[str, str]) -> "Study":
        """The study less these participants, each recorded with its reason."""
        if not reasons:
            return self
        kept = self.trials[~self.trials["participant"].isin(list(reasons))].reset_index(drop=True)
        if kept.empty:
            raise nobody_left(reasons.values())
        return replace(self, trials=kept, left_out=(*self.left_out, *(LeftOut(*item) for item in reasons.items())))

    def narrowed(self, named: Iterable[str] = ()) -> "Study":
        """The study less its `unnamed` columns, except these."""
        if not self.unnamed:
            return self
        return replace(
            self, trials=self.trials.drop(columns=list({*self.unnamed} - {*named}), errors="ignore"), unnamed=()
        )

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the trial table as `trials.csv`, without the `unnamed` columns."""
        with staged(folder, ("trials.csv",), overwrite, inputs=self.sources) as scratch:
            write_table(self.narrowed().trials, scratch / "trials.csv")

    def __repr__(self) -> str:
        return f"Study({self.task.name}: {len(self.participants)} participants, {len(self.trials)} steps)"
