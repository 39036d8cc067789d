"""A measure for each participant at each level of a factor, and the two tables that list such measures."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foreplan.analysis.behaviour.classical import mean_interval
from foreplan.data import Study

OVERALL = "overall"
"""The factor, and its only level, of a measure that is not broken down."""

PARTICIPANT_COLUMNS = dict.fromkeys(("participant", "group", "measure", "by", "level"), "str")
PARTICIPANT_COLUMNS |= {"value": "float", "n": "int"}
SUMMARY_COLUMNS = dict.fromkeys(("measure", "by", "level", "group"), "str")
SUMMARY_COLUMNS |= dict.fromkeys(("estimate", "se", "low", "high", "sd"), "float") | {"n": "int"}
BOUNDS = dict.fromkeys(("optimal_first", "risky_choices", "rules_known"), (0.0, 100.0))
BOUNDS |= dict.fromkeys(("planning_time", "replanning_time", "kappa"), (0.0, np.inf))
BOUNDS |= {"depth": (1.0, np.inf), "depth_time_correlation": (-1.0, 1.0)}


class People(NamedTuple):
    """The participants' IDs and groups (missing: none), and whose each row of `study.blocks` is."""

    names: np.ndarray
    groups: pd.Series
    of_block: np.ndarray

    @classmethod
    def of(cls, study: Study) -> "People":
        of_block, names = pd.factorize(study.blocks["participant"])
        first = study.blocks.iloc[np.unique(of_block, return_index=True)[1]].reset_index(drop=True)
        return cls(np.asarray(names, object), first.reindex(columns=["group"])["group"].astype("str"), of_block)

    def constant(self, column: pd.Series) -> pd.Series | None:
        """Each participant's value of a column of `study.blocks`, if nobody has several."""
        each = column.groupby(self.of_block)
        return each.first() if each.nunique().max() <= 1 else None


class Factor(NamedTuple):
    """`codes` has each row's index into `levels`, or -1."""

    name: str
    levels: tuple[str, ...]
    codes: np.ndarray

    @classmethod
    def of(cls, name: str, values: Any, order: Sequence[Any] = ()) -> "Factor":
        """With the levels that occur: first those in `order`, and then the others, sorted."""
        codes, found = pd.factorize(pd.Series(values), sort=True)
        levels = [*(level for level in order if level in found), *(level for level in found if level not in order)]
        return cls(name, tuple(map(str, levels)), np.array([*map(levels.index, found), -1])[codes])

    @classmethod
    def overall(cls, rows: int) -> "Factor":
        return cls(OVERALL, (OVERALL,), np.zeros(rows, int))


class Breakdown(NamedTuple):
    """`values` (NaN: none) and the `counts` of what they rest on have the axes (participant, level)."""

    measure: str
    by: str
    levels: tuple[str, ...]
    values: np.ndarray
    counts: np.ndarray


def cell_means(measure: str, people: People, factor: Factor, values: Any, person: Any = None) -> Breakdown:
    """Average the values that are there. `person` says whose they are, unless they are one for each block."""
    values, shape = np.asarray(values, float), (len(people.names), len(factor.levels))
    kept = np.isfinite(values) & (factor.codes >= 0)
    cell = ((people.of_block if person is None else person) * shape[1] + factor.codes)[kept]
    counts, sums = (np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape) for weights in (None, values[kept]))
    return Breakdown(measure, factor.name, factor.levels, sums / np.where(counts, counts, np.nan), counts)


def typed_table(parts: Sequence[Mapping[str, Any]], columns: Mapping[str, str]) -> pd.DataFrame:
    """Stack rows, or runs of rows given as arrays. The columns and their types hold even if there is nothing."""
    sizes = [max((len(value) for value in part.values() if isinstance(value, np.ndarray)), default=1) for part in parts]
    stacked = {}
    for name, kind in columns.items():
        column = np.empty(sum(sizes), object if kind == "str" else kind)
        for part, size, end in zip(parts, sizes, np.cumsum(sizes), strict=True):
            column[end - size : end] = part.get(name, np.nan)
        stacked[name] = pd.Series(column, dtype=kind)
    return pd.DataFrame(stacked)


def participant_table(people: People, breakdowns: Iterable[Breakdown]) -> pd.DataFrame:
    parts, groups = [], people.groups.to_numpy(object)
    for breakdown in breakdowns:
        level, person = np.nonzero(np.isfinite(breakdown.values.T))
        whose = {"participant": people.names[person], "group": groups[person]}
        labels = whose | {"measure": breakdown.measure, "by": breakdown.by}
        numbers = {"value": breakdown.values[person, level], "n": breakdown.counts[person, level]}
        parts.append(labels | {"level": np.array(breakdown.levels, object)[level]} | numbers)
    return typed_table(parts, PARTICIPANT_COLUMNS)


def summary_table(people: People, breakdowns: Iterable[Breakdown]) -> pd.DataFrame:
    """Means over participants with t intervals: of everyone (no `group`), and of each group if there are several."""
    groups = Factor.of("group", people.groups)
    members: dict[str | None, Any] = {None: slice(None)}
    if len(groups.levels) > 1:
        members |= {name: groups.codes == code for code, name in enumerate(groups.levels)}
    rows = []
    for breakdown in breakdowns:
        least, most = BOUNDS.get(breakdown.measure, (-np.inf, np.inf))
        for group, who in members.items():
            for level, values in zip(breakdown.levels, breakdown.values[who].T, strict=True):
                if np.isfinite(values).any():
                    row = mean_interval(values)
                    row |= {end: np.clip(row[end], least, most) for end in ("low", "high")}
                    rows.append(dict(row, measure=breakdown.measure, by=breakdown.by, level=level, group=group))
    return typed_table(rows, SUMMARY_COLUMNS)
