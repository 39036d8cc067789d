"""Random effects of what several participants met: an intercept for each block, and a quirk for each situation."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from foreplan.agents.arrays import Array, total
from foreplan.data.indices import trial_indices
from foreplan.model.layout import distinct_blocks
from foreplan.model.regression import Regression

SHARED_BLOCKS, SHARED_BY = 0.1, 0.05
"""Blocks are shared if this part of all played ones was each played by that part of the people, and by several."""
SEVERAL = 2
VARIES_OVER_BLOCKS = 0.1
"""A group or session varies over blocks if distinct blocks account for this much of it: its levels' designs differ."""
SPREADS = ("block", "quirk_first", "quirk_later")


class Items(NamedTuple):
    """The vector u holds the intercepts, and then the quirks. `kind` (u,) indexes `SPREADS`.

    `block_of` gives each played block its intercept, and `quirk_of` each trial the first number of its quirk
    (-1: none). A quirk has one number fewer than there are actions.
    """

    kind: np.ndarray = np.zeros(0, int)
    block_of: np.ndarray | None = None
    quirk_of: np.ndarray | None = None

    @property
    def intercepts(self) -> int:
        return int((self.kind == 0).sum())


def find_items(regression: Regression, has_depth: bool, always: bool) -> Items:
    """Where participants share several blocks, and either some predictor varies over those or `always` is set."""
    if not (always or regression.predictors):
        return Items()
    study = regression.study
    block_of, participant = distinct_blocks(study.task, study.blocks), pd.factorize(study.blocks["participant"])[0]
    shared = _players(block_of, participant) >= max(SEVERAL, ceil(SHARED_BY * len(study.participants)))
    if not block_of.any() or shared.mean() < SHARED_BLOCKS or not (always or _predictors_vary(regression, block_of)):
        return Items()
    trials, intercepts = trial_indices(study), int(block_of.max() + 1) * has_depth
    situation = np.ravel_multi_index(
        (trials.step, block_of[trials.block], trials.state),
        (trials.step.max() + 1, block_of.max() + 1, len(study.task.states)),
    )
    met = np.flatnonzero(shared[trials.block] & (trials.action >= 0))
    met = met[_players(situation[met], participant[trials.block[met]]) >= SEVERAL]
    _, first, number = np.unique(situation[met], return_index=True, return_inverse=True)
    quirk_of, width = np.full(len(situation), -1), len(study.task.actions) - 1
    quirk_of[met] = intercepts + width * number
    kind = np.concatenate([np.zeros(intercepts, int), np.repeat(1 + (trials.step[met[first]] > 0), width)])
    return Items(kind, block_of if has_depth else None, quirk_of if len(met) else None)


def _players(item: np.ndarray, participant: np.ndarray) -> np.ndarray:
    """For each row, how many participants have its item."""
    return pd.Series(participant).groupby(item).transform("nunique").to_numpy()


def _predictors_vary(regression: Regression, block_of: np.ndarray) -> bool:
    def share(column: np.ndarray) -> float:
        means = np.bincount(block_of, column - column.mean()) / np.bincount(block_of)
        return float(np.square(means[block_of]).mean() / column.var())

    return any(
        predictor.by_block or max(map(share, regression.columns((variable,)).T)) > VARIES_OVER_BLOCKS
        for variable, predictor in regression.predictors.items()
    )


def quirk_logits(numbers: Sequence[Array] | np.ndarray) -> list[Array]:
    """What independent numbers add to each later action's logit against the first.

    It is as if every action had a deviation of its own: the difference of any two has the numbers' spread.
    """
    root = np.linalg.cholesky((np.eye(len(numbers)) + 1) / 2).tolist()
    return [
        total([weight * number for weight, number in zip(weights, numbers, strict=True) if weight]) for weights in root
    ]
