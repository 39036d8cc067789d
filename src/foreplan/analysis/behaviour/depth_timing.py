"""Whether blocks that were inferred to be deeper took longer to plan. The model never sees a response time."""

import numpy as np
import pandas as pd

from foreplan.analysis.behaviour.breakdowns import Breakdown, Factor, People, cell_means
from foreplan.analysis.behaviour.measures import like_blocks
from foreplan.data import Study
from foreplan.model.layout import distinct_blocks

THIRDS = ("shallowest", "middle", "deepest")
WITHIN = ("within participants", "within participants and blocks")
FEWEST_BLOCKS = 10
FEWEST_PLAYERS = 5
SWEEPS = 20
NO_VARIANCE = 1e-12


def _centred(values: np.ndarray, *groupings: np.ndarray) -> np.ndarray:
    """The residuals of a mean for each set of each grouping."""
    for sets in groupings * (SWEEPS if len(groupings) > 1 else 1):
        values = values - (np.bincount(sets, values) / np.bincount(sets).clip(1))[sets]
    return values


def time_by_depth(study: Study, people: People, time: pd.Series, depth: np.ndarray) -> list[Breakdown]:
    """Planning time in each third of a participant's like blocks, by depth, in percent above their geometric mean."""
    rows = np.flatnonzero(time.notna())
    like, person = like_blocks(study, people)[rows], people.of_block[rows]
    each = pd.Series(depth[rows]).groupby(like)
    third = (len(THIRDS) * (each.rank() - 0.5) // each.transform("size")).to_numpy(int)
    varied = (each.transform("var") > NO_VARIANCE) & (each.transform("size") >= len(THIRDS))
    factor = Factor("inferred depth", THIRDS, np.where(varied, third, -1))
    cells = cell_means("extra_planning_time", people, factor, _centred(np.log(time.to_numpy()[rows]), like), person)
    return [cells._replace(values=100 * np.expm1(cells.values))]


def timing_correlations(study: Study, people: People, time: pd.Series, depth: np.ndarray) -> list[Breakdown]:
    """Each participant's correlation of depth with log planning time, among blocks of one condition and horizon.

    A block that takes everyone long may also make everyone look deep. So the second level also takes out each distinct
    block's mean, where enough people played it.
    """
    timed = time.notna().to_numpy()
    like, distinct = like_blocks(study, people), distinct_blocks(study.task, study.blocks)
    players = pd.Series(people.of_block).where(timed).groupby(distinct).transform("nunique").to_numpy()
    cases = ((timed, [like]), (timed & (players >= FEWEST_PLAYERS), [like, distinct]))
    values, counts = [], []
    for kept, groupings in cases:
        x, y = (_centred(each[kept], *(sets[kept] for sets in groupings)) for each in (depth, np.log(time.to_numpy())))
        n, xy, xx, yy = (np.bincount(people.of_block[kept], w, len(people.names)) for w in (None, x * y, x * x, y * y))
        defined = (n >= FEWEST_BLOCKS) & (np.minimum(xx, yy) > NO_VARIANCE * n)
        values.append(xy / np.sqrt(np.where(defined, xx * yy, np.nan)))
        counts.append(n)
    return [Breakdown("depth_time_correlation", "comparison", WITHIN, np.transpose(values), np.transpose(counts))]
