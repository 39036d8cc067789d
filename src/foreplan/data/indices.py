"""A study's trials as arrays of indices."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from foreplan.data.study import Study


class Indices(NamedTuple):
    """For each trial: its row of `study.blocks`, its step from 0, and indices into the task's tuples (-1: none)."""

    block: np.ndarray
    step: np.ndarray
    state: np.ndarray
    action: np.ndarray
    next_state: np.ndarray


def trial_indices(study: Study) -> Indices:
    trials, states, actions = study.trials, pd.Index(study.task.states), pd.Index(study.task.actions)
    step = trials["step"].to_numpy(int) - 1
    state, next_state = (states.get_indexer(trials[name]) for name in ("state", "next_state"))
    return Indices(np.cumsum(step == 0) - 1, step, state, actions.get_indexer(trials["action"]), next_state)


def logged_gains(study: Study) -> np.ndarray:
    """Each trial's change in points, costs included; NaN where the log lacks it."""
    return study.trials.reindex(columns=["reward"])["reward"].to_numpy(float, na_value=np.nan)
