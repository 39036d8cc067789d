"""Observed against predicted choices. `forecast` has the axes (action, step, block)."""

import numpy as np
import pandas as pd

from foreplan.data import Study
from foreplan.data.indices import trial_indices
from foreplan.model.layout import distinct_blocks

BINS = 10


def _choices(study: Study, forecast: np.ndarray) -> pd.DataFrame:
    """A row for each response and each action after the first: its predicted probability, and whether it was taken."""
    trials = trial_indices(study)
    step, block, taken = (array[trials.action >= 0] for array in (trials.step, trials.block, trials.action))
    return pd.concat(
        pd.DataFrame(
            {
                "action": name,
                "step": step + 1,
                "row": block,
                "predicted": forecast[index, step, block],
                "observed": taken == index,
            }
        )
        for index, name in enumerate(study.task.actions)
        if index
    ).astype({"predicted": float})


def _means(choices: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    summary = {"predicted": ("predicted", "mean"), "observed": ("observed", "mean"), "choices": ("observed", "size")}
    return choices.groupby(keys).agg(**summary).reset_index()


def calibration_table(study: Study, forecast: np.ndarray) -> pd.DataFrame:
    """How often each action was taken, by step and by tenths of its predicted probability."""
    choices = _choices(study, forecast)
    tenth = (choices["predicted"] * BINS).astype(int).clip(upper=BINS - 1)
    return _means(choices.assign(tenth=tenth), ["action", "step", "tenth"]).drop(columns="tenth")


def first_choice_table(study: Study, forecast: np.ndarray) -> pd.DataFrame:
    """The first choice in each distinct block, numbered as the block intercepts are, over everyone who played it."""
    choices, distinct = _choices(study, forecast).query("step == 1"), distinct_blocks(study.task, study.blocks)
    table = _means(choices.assign(distinct_block=distinct[choices["row"]] + 1), ["action", "distinct_block"])
    examples = study.blocks.iloc[np.unique(distinct, return_index=True)[1][table["distinct_block"] - 1]]
    return table.join(examples[["steps", *study.task.column_names, "start"]].reset_index(drop=True))
