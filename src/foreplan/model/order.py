"""Whether a predictor is confounded with the order of the blocks."""

from collections.abc import Sequence

import numpy as np

from foreplan.data import Study
from foreplan.model.formula import Variable
from foreplan.model.predictors import Predictor

TREND = Variable("block", "scale")
CONFOUNDED = 0.2
"""The multiple correlation between a predictor and a block's place in its session from which it counts."""


def confounds(study: Study, predictors: Sequence[Predictor]) -> list[str]:
    """A sentence for each predictor that follows the order of play: a condition that comes late, a group that stops."""
    place = study.blocks.groupby(study.block_key[:-1], observed=True).cumcount().to_numpy() + 0.5
    place, sentences = place / (place.max() + 0.5), []
    for predictor in predictors if place.std() > 0 else ():
        columns = predictor.encode(predictor.values)
        columns = columns - columns.mean(0)
        correlation = (columns @ np.linalg.lstsq(columns, place - place.mean())[0]).std() / place.std()
        if correlation >= CONFOUNDED and predictor.variable.column != TREND.column:
            means = [
                f"{level} {place[predictor.values == i].mean():.0%}" for i, level in enumerate(predictor.levels or ())
            ]
            detail = f"; on average its blocks come this far into a session: {', '.join(means)}" if means else ""
            sentences.append(
                f"{predictor.variable} is confounded with block order (correlation {correlation:.2f}{detail})."
            )
    return sentences
