"""Posterior predictive checks: observed behaviour against that of the study's replicas."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from foreplan.analysis.assessment.measures import Measures
from foreplan.analysis.assessment.replicas import Replicas
from foreplan.analysis.behaviour.breakdowns import Factor, People, typed_table
from foreplan.analysis.estimated import Estimated
from foreplan.model.simulation import Course

REPLICATIONS, REPLICATED_BLOCKS = (25, 50), 600_000
"""A fit plays so many blocks, in a number of replicas within these bounds. Their mean and spread make a t test."""
FEWEST_FOR_SPREAD, FEWEST_CHOICES = 5, 3
LEVEL = 0.05
COLUMNS = dict.fromkeys(("measure", "statistic", "group", "condition"), "str")
COLUMNS |= dict.fromkeys(("observed", "predicted", "low", "high", "p"), "float") | {"participants": "int"}


def holm(p: np.ndarray) -> np.ndarray:
    """Which of several tests are significant, with a chance of `LEVEL` that any is so wrongly."""
    order = np.argsort(p, kind="stable")
    return np.logical_and.accumulate(p[order] * np.arange(len(p), 0, -1) < LEVEL)[order.argsort()]


def predictive_checks(estimated: Estimated, replications: int | None, seed: int) -> pd.DataFrame:
    """The mean and the spread over people of each measure: overall, and by group and condition."""
    study, replicas = estimated.study, Replicas(estimated)
    people, measures, condition = People.of(study), Measures(replicas), study.task.condition
    groups = Factor.of("group", people.groups)
    conditions = Factor.overall(len(study.blocks))
    if condition:
        conditions = Factor.of(condition.name, study.blocks[condition.name], condition.levels)
    shape = len(people.names), len(conditions.levels)
    cell = people.of_block * shape[1] + conditions.codes

    def sums(course: Course) -> dict[str, np.ndarray]:
        """Axes (copy, numerator or denominator, participant, condition)."""
        return {
            name: np.array(
                [[np.bincount(cell, part, np.prod(shape)) for part in copy] for copy in zip(*ratio, strict=True)]
            ).reshape(-1, 2, *shape)
            for name, ratio in measures(course).items()
        }

    replications = replications or int(np.clip(REPLICATED_BLOCKS // len(study.blocks), *REPLICATIONS))
    played = replicas.play(estimated.draws(replications), np.random.default_rng(seed), sums)
    found, rows = [sums(replicas.observed), *played], []
    for name in found[0]:
        totals = np.concatenate([each[name] for each in found])
        for (group, code), (level, index) in product(_levels(groups), _levels(conditions)):
            part = totals if code is None else totals[:, :, groups.codes == code]
            part = part.sum(-1) if index is None else part[..., index]
            labels = {"measure": name, "group": group, "condition": level}
            rows += [labels | row for row in _compare(part[:, 0], part[:, 1], name != "relative_performance")]
    table = typed_table(rows, COLUMNS)
    table.insert(len(COLUMNS) - 1, "miss", holm(table["p"].to_numpy()))
    return table


def _levels(factor: Factor) -> list[tuple[str | None, int | None]]:
    """All together, and each level if there are several."""
    return [(None, None), *((level, code) for code, level in enumerate(factor.levels) if len(factor.levels) > 1)]


def _compare(numerator: np.ndarray, denominator: np.ndarray, is_share: bool) -> list[dict]:
    """From arrays (the study and then its replicas, participant). A measure that cannot vary gives no rows."""
    counted = denominator >= (FEWEST_CHOICES if is_share else 1e-6)
    people, replicas = counted.sum(1), counted[1:].any(1).sum()
    if not people[0] or replicas < 5:
        return []
    values = 100 * numerator / np.where(counted, denominator, np.inf)
    values, counted, people = values[people > 0], counted[people > 0], people[people > 0]
    mean = values.sum(1) / people
    statistics = {"mean": mean}
    if people.min() >= FEWEST_FOR_SPREAD:
        statistics["sd"] = np.sqrt(((values - mean[:, None]) ** 2 * counted).sum(1) / (people - 1))
    one_choice = 100 / denominator[0].sum() * is_share  # replicas that happen to agree leave at least this much doubt
    rows = []
    for statistic, (observed, *simulated) in statistics.items() if np.ptp(mean) > 1e-9 else ():
        centre, error = np.mean(simulated), np.hypot(np.std(simulated, ddof=1) * np.sqrt(1 + 1 / replicas), one_choice)
        reach, p = (
            stdtrit(replicas - 1, 0.975) * error,
            2 * stdtr(replicas - 1, -abs(observed - centre) / max(error, 1e-9)),
        )
        least = 0 if is_share or statistic == "sd" else -np.inf
        low, high = np.clip([centre - reach, centre + reach], least, 100 if is_share else np.inf)
        numbers = {"observed": observed, "predicted": centre, "low": low, "high": high, "p": p}
        rows.append({"statistic": statistic, **numbers, "participants": people[0]})
    return rows
