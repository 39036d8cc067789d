"""Participants repeated, so that one pass of NumPy serves many draws."""

from typing import Any

import numpy as np

from foreplan.agents.arrays import map_arrays
from foreplan.model.observations import Observations
from foreplan.model.whole import Model

AT_ONCE, AT_ONCE_WITH_MEMORY = 16_000, 400_000
"""Blocks in one pass. A memory goes through the slots in turn, so its passes are best made wide."""


def copies_at_once(model: Model, wanted: int) -> int:
    most = AT_ONCE_WITH_MEMORY if model.population.agent.remembers else AT_ONCE
    most = min(most // model.layout.row.size, 50 * most // model.observations.size)
    return int(np.ceil(wanted / np.ceil(wanted / max(most, 1))))


def repeated(observations: Observations, copies: int) -> Observations:
    """All participants, and then all again."""
    people = observations.shape[0]

    def tiled(tree: Any, axis: int = -2) -> Any:
        def repeat(array: np.ndarray) -> np.ndarray:
            is_personal = array.ndim >= -axis and array.shape[axis] == people
            return np.concatenate([array] * copies, axis) if is_personal else array

        return map_arrays(repeat, tree)

    if copies == 1:
        return observations
    return tiled(observations._replace(history=None))._replace(history=tiled(observations.history, -1))
