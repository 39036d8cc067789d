"""A study's trials as arrays with the axes (participant, slot), where a slot holds one block."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from foreplan.data import Study

ALIGNED_SLACK = 1.25
"""Slots may outnumber a participant's blocks by this factor if that gives each slot the same block for everyone."""


class Layout(NamedTuple):
    """Where each row of `study.blocks` lies, and which row stands in for each slot.

    `row` (participant, slot) points an empty slot at a valid block, the same as its neighbours' where it can.
    """

    participant: np.ndarray
    slot: np.ndarray
    row: np.ndarray
    played: np.ndarray

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From one value for each block to (participant, slot)."""
        return values[self.row]

    def collect(self, array: np.ndarray) -> np.ndarray:
        """From (..., participant, slot) to (..., block)."""
        return np.broadcast_to(array, (*np.shape(array)[:-2], *self.row.shape))[..., self.participant, self.slot]


def distinct_blocks(study: Study) -> np.ndarray:
    """Number the distinct blocks (description, horizon and start), for each row of `study.blocks`."""
    return study.blocks.groupby([*study.task.column_names, "steps", "start"], observed=True).ngroup().to_numpy()


def lay_out(study: Study, in_order: bool) -> Layout:
    """Put equal blocks in equal slots if the design is shared, unless the order of play must be kept."""
    participant = pd.factorize(study.blocks["participant"])[0]
    keys = pd.DataFrame({"participant": participant, "block": distinct_blocks(study)})
    slot = keys.groupby("participant").cumcount().to_numpy()
    if not in_order:
        keys["repeat"] = keys.groupby(["participant", "block"]).cumcount()
        aligned = keys.groupby(["block", "repeat"]).ngroup().to_numpy()
        if aligned.max() + 1 <= ALIGNED_SLACK * (slot.max() + 1):
            slot = aligned
    row = np.tile(np.unique(slot, return_index=True)[1], (participant.max() + 1, 1))
    played = np.zeros(row.shape, bool)
    row[participant, slot], played[participant, slot] = np.arange(len(slot)), True
    return Layout(participant, slot, row, played)


def step_array(study: Study, layout: Layout, column: str, labels: Sequence) -> np.ndarray:
    """A column of the trials as indices into `labels`, with axes (step, participant, slot); -1 where there is none."""
    step = study.trials["step"].to_numpy(int) - 1
    block = np.cumsum(step == 0) - 1
    array = np.full((step.max() + 1, *layout.row.shape), -1)
    array[step, layout.participant[block], layout.slot[block]] = pd.Index(labels).get_indexer(study.trials[column])
    return array
