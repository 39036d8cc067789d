"""Whether a condition is confounded with the order of the blocks."""

import numpy as np

from foreplan.model.formula import Variable
from foreplan.model.predictors import make_predictor
from foreplan.model.regression import Regression

CONFOUNDED = 0.2
"""The multiple correlation between a predictor and a block's place in its session from which it is pointed out."""


def order_notes(regression: Regression) -> list[str]:
    """A sentence for each block-level predictor, and for the task's condition, if it follows the order of play."""
    study, predictors = regression.study, dict(regression.predictors)
    condition = study.task.condition
    if condition and study.blocks[condition.name].nunique() > 1:
        predictors[Variable(condition.name)] = make_predictor(study, Variable(condition.name))
    sessions = study.blocks.groupby(study.block_key[:-1], observed=True)["block"]
    place = ((sessions.cumcount() + 0.5) / sessions.transform("size")).to_numpy()
    notes = []
    for variable, predictor in predictors.items():
        if not predictor.by_block or variable.column == "block":
            continue
        columns = predictor.encode(predictor.values)
        columns = columns - columns.mean(0)
        correlation = (columns @ np.linalg.lstsq(columns, place - 0.5)[0]).std() / place.std()
        if correlation >= CONFOUNDED:
            places = [
                f"{level} {place[predictor.values == i].mean():.0%}" for i, level in enumerate(predictor.levels or ())
            ]
            detail = f"; on average its blocks come this far into a session: {', '.join(places)}" if places else ""
            notes.append(
                f"{variable} is confounded with block order (correlation {correlation:.2f}{detail}). "
                f"Practice or fatigue could pass for an effect of {variable}. "
                "Adding block to the formula takes out a steady trend."
            )
    return notes
