"""Columns of a study as predictors: factors in orthonormal contrasts, numbers standardised."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from foreplan.data import Study
from foreplan.errors import InputError, unknown
from foreplan.model.formula import Term, Variable
from foreplan.model.task_predictors import TASK_PREDICTORS

MAX_LEVELS = 12
ALWAYS_FACTORS = ("group", "session", "steps", "start", "state")


@dataclass(frozen=True, eq=False)
class Predictor:
    """A variable's value in each row of `study.blocks`: a level's index for a factor, and else a standard score.

    `within` says whether it varies within any participant, and `by_block` whether it does within any session.
    """

    variable: Variable
    values: np.ndarray
    levels: tuple[str, ...] | None
    within: bool
    by_block: bool

    @property
    def labels(self) -> list[str]:
        """One for each column. A factor's column sets that level against the levels before it."""
        name = str(self.variable)
        return [name] if self.levels is None else [f"{name}[{level}]" for level in self.levels[1:]]

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Columns, on a new last axis. Factors get Helmert contrasts, which are orthonormal and sum to zero."""
        if self.levels is None:
            return values[..., None]
        level, column = np.arange(len(self.levels))[:, None], np.arange(1, len(self.levels))
        return (((level == column) * column - (level < column)) / np.sqrt(column * (column + 1)))[values]


def term_columns(
    term: Term, predictors: Mapping[Variable, Predictor], values: Mapping[Variable, np.ndarray]
) -> np.ndarray:
    """The products of the variables' columns, the last variable's changing fastest. The empty term gives a 1."""

    def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        both = left[..., :, None] * right[..., None, :]
        return both.reshape(*both.shape[:-2], -1)

    return reduce(product, (predictors[variable].encode(values[variable]) for variable in term), np.ones(1))


def term_labels(term: Term, predictors: Mapping[Variable, Predictor]) -> list[tuple[str, ...]]:
    labels: list[tuple[str, ...]] = [()]
    for variable in term:
        labels = [(*label, own) for label in labels for own in predictors[variable].labels]
    return labels


def find_column(study: Study, variable: Variable) -> Variable:
    """The variable under its column's own spelling."""
    columns = [str(column) for column in study.blocks.columns]
    matches = [name for name in columns if name == variable.column] or [
        name for name in columns if name.casefold() == variable.column.casefold()
    ]
    if len(matches) != 1:
        raise unknown("predictor", variable.column, dict.fromkeys([*columns, *TASK_PREDICTORS]))
    if matches[0] in ("participant", "action", "next_state", "reward"):
        raise InputError(f"{matches[0]} cannot be a predictor: it is part of what the model explains.")
    return variable._replace(column=matches[0])


def incomplete(study: Study, variables: Sequence[Variable]) -> dict[str, str]:
    """The participants who lack a predictor, each with the reason."""
    columns = list(dict.fromkeys(variable.column for variable in variables))
    lacking = study.blocks[columns].isna().groupby(study.blocks["participant"], sort=False).any()
    lacking = lacking[lacking.any(axis=1)]
    return {str(name): f"no value for {', '.join(row.index[row])}" for name, row in lacking.iterrows()}


def make_predictor(study: Study, variable: Variable) -> Predictor:
    """Encode a column. A block's value is that of its first step, when the plan is made."""
    blocks, column = study.blocks, study.blocks[variable.column]
    if column.nunique() < 2:
        raise InputError(f"The predictor {variable} is constant in this study (always {column.iloc[0]}).")
    within, by_block = (
        bool(column.groupby([blocks[name] for name in keys], observed=True).nunique().max() > 1)
        for keys in (["participant"], study.block_key[:-1])
    )
    numeric = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
    if variable.transform not in (None, "C") and not numeric:
        raise InputError(f"{variable.transform}({variable.column}) needs numbers. {_first_text(study, column)}")
    listed = [own.name for own in study.task.columns if own.values is not None]
    named = variable.transform is None and variable.column in (*ALWAYS_FACTORS, *listed)
    if variable.transform == "C" or named or not numeric:
        levels = _levels(study, variable, column)
        labels = tuple(f"{level:g}" if isinstance(level, float) else str(level) for level in levels)
        return Predictor(variable, pd.Index(levels).get_indexer(column), labels, within, by_block)
    participant = pd.factorize(blocks["participant"])[0]
    unit = np.arange(len(blocks)) if within else participant
    numbers = _transformed(study, variable, column.groupby(unit).first().astype(float))
    return Predictor(variable, ((numbers - numbers.mean()) / numbers.std())[unit], None, within, by_block)


def _levels(study: Study, variable: Variable, column: pd.Series) -> list:
    levels, condition = sorted(column.unique()), study.task.condition
    if condition and variable.column == condition.name:
        return [level for level in condition.levels if level in levels]
    numbers = pd.to_numeric(pd.Series(levels), errors="coerce")
    mostly_numbers = len(levels) > 3 and 0.5 < numbers.notna().mean() < 1
    if mostly_numbers and variable.transform is None and variable.column not in ALWAYS_FACTORS:
        raise InputError(
            f"The predictor {variable} mixes numbers and text. {_first_text(study, column)} "
            f"Correct or empty such cells, or write C({variable}) if its values are categories."
        )
    if len(levels) > MAX_LEVELS:
        raise InputError(f"The predictor {variable} has {len(levels)} levels; a factor may have {MAX_LEVELS}.")
    return [levels[index] for index in numbers.argsort(kind="stable")] if numbers.notna().all() else levels


def _first_text(study: Study, column: pd.Series) -> str:
    row = int(pd.to_numeric(column, errors="coerce").isna().to_numpy().argmax())
    return f"Participant {study.blocks['participant'].iloc[row]} has {column.iloc[row]!r}."


def _transformed(study: Study, variable: Variable, column: pd.Series) -> np.ndarray:
    with np.errstate(all="ignore"):
        functions = {"log": np.log, "sqrt": np.sqrt, "rank": pd.Series.rank}
        numbers = np.asarray(functions.get(variable.transform or "", np.asarray)(column))  # type: ignore[operator]
    if not np.isfinite(numbers).all():
        value = column.to_numpy()[~np.isfinite(numbers)][0]
        who = study.blocks["participant"][study.blocks[variable.column] == value].iloc[0]
        raise InputError(f"The predictor {variable} has no finite value for participant {who}, who has {value:g}.")
    return numbers
