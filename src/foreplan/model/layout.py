"""Played blocks as arrays with the axes (participant, slot), where a slot holds one block."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from foreplan.data.indices import Indices
from foreplan.tasks import Task

ALIGNED_SLACK = 1.25
"""Slots may outnumber a participant's blocks by this factor if that gives each slot the same block for everyone."""
LANES = 8
"""Many slots are filled up to a multiple of this, since a processor works on so many at once and on a rest singly."""


class Layout(NamedTuple):
    """Where each played block lies, and which of them stands in for each slot.

    `row` (participant, slot) points an empty slot at a valid block, the same as its neighbours' where it can.
    """

    participant: np.ndarray
    slot: np.ndarray
    row: np.ndarray
    played: np.ndarray

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From (..., block) to (..., participant, slot)."""
        return values[..., self.row]

    def spread_trials(self, trials: Indices, values: np.ndarray, fill: float = -1) -> np.ndarray:
        """From a value for each trial to (step, participant, slot)."""
        array = np.full((trials.step.max() + 1, *self.row.shape), fill, values.dtype)
        array[trials.step, self.participant[trials.block], self.slot[trials.block]] = values
        return array

    def collect(self, array: np.ndarray) -> np.ndarray:
        """From (..., participant, slot) to (..., block)."""
        return np.broadcast_to(array, (*np.shape(array)[:-2], *self.row.shape))[..., self.participant, self.slot]


def distinct_blocks(task: Task, blocks: pd.DataFrame) -> np.ndarray:
    """Number the distinct blocks (description, horizon and start), for each row."""
    return blocks.groupby([*task.column_names, "steps", "start"], observed=True).ngroup().to_numpy()


def session_starts(blocks: pd.DataFrame) -> np.ndarray:
    """Whether each played block is the first of its participant's session."""
    return ~blocks.filter(["participant", "session"]).duplicated().to_numpy()


def lay_out(task: Task, blocks: pd.DataFrame, in_order: bool) -> Layout:
    """Put equal blocks in equal slots if the design is shared, unless the order of play must be kept."""
    participant = pd.factorize(blocks["participant"])[0]
    keys = pd.DataFrame({"participant": participant, "block": distinct_blocks(task, blocks)})
    slot = keys.groupby("participant").cumcount().to_numpy()
    if not in_order:
        keys["repeat"] = keys.groupby(["participant", "block"]).cumcount()
        aligned = keys.groupby(["block", "repeat"]).ngroup().to_numpy()
        if aligned.max() + 1 <= ALIGNED_SLACK * (slot.max() + 1):
            slot = aligned
    first = np.unique(slot, return_index=True)[1]
    row = np.tile(
        np.pad(first, (0, -len(first) % LANES * (len(first) > 4 * LANES)), "edge"), (participant.max() + 1, 1)
    )
    played = np.zeros(row.shape, bool)
    row[participant, slot], played[participant, slot] = np.arange(len(slot)), True
    return Layout(participant, slot, row, played)


def narrow(array: np.ndarray) -> np.ndarray:
    """One row of an array (participant, slot), if all are equal."""
    return array[:1] if (array == array[:1]).all() else array
