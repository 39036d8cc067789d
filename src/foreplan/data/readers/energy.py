"""The reader of the energy task's own table (Ott and colleagues, 2022). Each of its rows becomes a block."""

from pathlib import Path

import numpy as np
import pandas as pd

from foreplan.data import limits
from foreplan.data.readers.recording import Recording
from foreplan.data.tables import cells, sheets
from foreplan.data.tables.trials import ROW, TrialTable
from foreplan.tasks.energy import COSTS, ENERGIES, ENERGY, HORIZON, OFFERS, SEGMENT

NEEDED = ("vpn", "response", "energy", "reward", "trial", "segment", "segment_after")
OPTIONAL = ("energy_after", "energy_cost", "points", "points_after", "timeout", "reaction_time", "index")
RESPONSES = ("accept", "reject")
"""What `response` 0 and 1 stand for."""


def _header(keys: set[str]) -> int:
    """A header with a column or two missing still counts, so that it is refused and not passed over."""
    found = len(keys & set(map(sheets.name_key, NEEDED)))
    return found if found >= len(NEEDED) - 2 and keys & {"segmentafter", "energyafter"} and "state" not in keys else 0


def recognises(path: Path, named: bool) -> bool:
    return (named or path.suffix.lower() in sheets.SUFFIXES) and sheets.has_header(path, _header)


def read(path: Path) -> Recording:
    """Blocks are numbered by `index`, which counts from 0, or else in the order of each participant's rows."""
    sheet = sheets.open_sheet(path, _header, "table of the energy task", ", ".join(NEEDED))
    sheet = sheet.spelled([*NEEDED, *OPTIONAL, "group", "session"])
    sheet.require(NEEDED)
    present = set(sheet.cells)

    def place(column: str, allowed: range | tuple[int, ...]) -> np.ndarray:
        return cells.choices(sheet, column, allowed, required=True)

    trials = pd.DataFrame({ROW: sheet.cells.index, "participant": cells.text(sheet, "vpn", required=True)})
    for name in ("group", "session"):
        if name in present and not cells.is_empty(sheet, name):
            trials[name] = cells.levels(sheet, name, required=name == "session")
    log = trials.groupby([name for name in ("participant", "session") if name in trials]).ngroup()
    block = log.groupby(log).cumcount().to_numpy()
    if "index" in present:
        block = cells.numbers(sheet, "index", required=True)
        misfits = (block % 1 != 0) | (block < 0) | (block >= limits.BLOCK_NUMBER)
        cells.refuse(sheet, "index", misfits, "is not a trial's number, counted from 0")

    energy, offer, trial = place("energy", ENERGIES), place("reward", OFFERS), place("trial", range(SEGMENT))
    cost, next_cost = (np.array(COSTS)[place(name, range(len(COSTS)))] for name in ("segment", "segment_after"))
    response = cells.choices(sheet, "response", range(len(RESPONSES)))
    if "energy_cost" in present:
        cells.refuse(sheet, "energy_cost", cells.numbers(sheet, "energy_cost") != cost, "is not segment + 1")
    if "timeout" in present:
        missed = place("timeout", range(2)) == 1
        cells.refuse(sheet, "timeout", ~missed & (response < 0), "says that there was a response, but there is none")
        response = np.where(missed, -1, response)

    # A state includes the offer, so where a choice led is known only if the next trial is there.
    trial_key = pd.MultiIndex.from_arrays([log, block])
    cells.refuse(sheet, "index" if "index" in present else "vpn", trial_key.duplicated(), "is there twice for this vpn")
    following = trial_key.get_indexer(pd.MultiIndex.from_arrays([log, block + 1]))
    left = place("energy_after", ENERGIES) if "energy_after" in present else energy[following]
    goes_on = (following >= 0) & (trial[following] == (trial + 1) % SEGMENT) & (response >= 0)
    trials = trials.assign(
        block=block.astype(int) + 1,
        step=1,
        steps=HORIZON - trial,
        segment_trial=trial + 1,
        energy_cost=cost,
        next_energy_cost=next_cost,
        state=energy * len(OFFERS) + offer,
        action=np.array([*map(ENERGY.actions.index, RESPONSES), -1])[response],
        next_state=np.where(goes_on, left * len(OFFERS) + offer[following], -1),
        energy=energy,
        offer=np.array(OFFERS)[offer],
    )
    if {"points", "points_after"} <= present:
        trials["reward"] = cells.numbers(sheet, "points_after") - cells.numbers(sheet, "points")
    if "reaction_time" in present:
        trials["rt"] = cells.seconds(sheet, "reaction_time", trials["participant"])
    return Recording(ENERGY, TrialTable(ENERGY, trials, sheet.sha256))
