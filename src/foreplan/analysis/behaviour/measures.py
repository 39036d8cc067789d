"""What is measured in each block without a model, by condition and over the session."""

import numpy as np
import pandas as pd

from foreplan.analysis.behaviour.breakdowns import Breakdown, Factor, People, cell_means
from foreplan.analysis.performance import GAINS, block_performance, relative_performance
from foreplan.data import Study

FASTEST = 0.150
"""In seconds: a response that is no slower than this was not planned."""
SLOWEST = 0.99
"""A quantile of the participant's own response times."""
FIFTHS = ("first", "second", "third", "fourth", "last")
FIFTH = "fifth of the session"


def usable_times(steps: pd.DataFrame, person: np.ndarray) -> np.ndarray:
    """The response times of some rows of the trial table, less the missed, the too fast and the too slow."""
    if "rt" not in steps:
        return np.full(len(steps), np.nan)
    rt = steps["rt"].astype(float).where(steps["action"].notna())
    # Logs hold cumulative milliseconds, and their differences must not pass a limit by a rounding error.
    rt = rt.round(9)
    return rt.where((rt > FASTEST) & (rt <= rt.groupby(person).transform("quantile", SLOWEST))).to_numpy()


def block_measures(study: Study) -> pd.DataFrame:
    """The three gains, `optimal_first` (0 or 100) and `planning_time`, for each row of `study.blocks`."""
    table = block_performance(study)
    planning_time = usable_times(study.blocks, pd.factorize(study.blocks["participant"])[0])
    return table[GAINS].assign(optimal_first=100 * table["optimal_first"], planning_time=planning_time)


def measure_by(people: People, measures: pd.DataFrame, factor: Factor) -> list[Breakdown]:
    """Relative performance, and the mean of every column that is not one of its gains."""
    gains = cell_means("relative_performance", people, factor, measures["gain"])
    kept = factor.codes >= 0
    relative = relative_performance(measures[kept], (people.of_block * len(factor.levels) + factor.codes)[kept])
    values = relative.reindex(range(gains.values.size)).to_numpy().reshape(gains.values.shape)
    others = (cell_means(str(name), people, factor, column) for name, column in measures.drop(columns=GAINS).items())
    return [gains._replace(values=values), *others]


def block_factors(study: Study) -> list[Factor]:
    """The task's condition and the horizon, as far as the study varies them."""
    blocks, condition = study.blocks, study.task.condition
    factors = [Factor.of(condition.name, blocks[condition.name], condition.levels)] if condition else []
    return [factor for factor in (*factors, Factor.of("steps", blocks["steps"])) if len(factor.levels) > 1]


def session_factor(study: Study) -> Factor:
    """The sessions in natural order (2 before 10, pre before post). It has no levels if there are none."""
    sessions = study.blocks.reindex(columns=["session"])["session"]
    names = pd.Series(sessions.dropna().unique(), dtype="str")
    padded = names.str.replace(r"\d+", lambda number: number[0].zfill(12), regex=True)
    first = names.str.match(r"(pre|baseline|test)(?![a-z])|pretest", case=False)
    return Factor.of("session", sessions, [name for _, _, name in sorted(zip(~first, padded, names, strict=True))])


def like_blocks(study: Study, people: People) -> np.ndarray:
    """Number the sets of blocks that have participant, session, condition and horizon in common."""
    keys = [people.of_block, *(factor.codes for factor in (session_factor(study), *block_factors(study)))]
    return pd.Series(people.of_block).groupby(keys).ngroup().to_numpy()


def condition_breakdowns(study: Study, people: People, measures: pd.DataFrame) -> list[Breakdown]:
    factors = [Factor.overall(len(measures)), *block_factors(study)]
    return [breakdown for factor in factors for breakdown in measure_by(people, measures, factor)]


def session_breakdowns(study: Study, people: People, measures: pd.DataFrame) -> list[Breakdown]:
    """By session, and by fifth of the usual session's length. Who stopped early has no last fifths."""
    sessions = session_factor(study)
    each = measures.groupby([people.of_block, sessions.codes])
    length = np.maximum(each["gain"].transform("size").to_numpy(), each.size().median())
    fifths = Factor(FIFTH, FIFTHS, (len(FIFTHS) * each.cumcount().to_numpy() // length).astype(int))
    factors = [sessions] * (len(sessions.levels) > 1) + [fifths] * bool(length.min() >= 2 * len(FIFTHS))
    return [breakdown for factor in factors for breakdown in measure_by(people, measures, factor)]
