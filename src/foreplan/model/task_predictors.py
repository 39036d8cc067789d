"""Block predictors that follow from the task alone, and that any formula may name."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foreplan.data import Study
from foreplan.data.indices import trial_indices
from foreplan.tasks import Successors, compile_blocks

TASK_PREDICTORS = ("myopic_gap", "normative_samples", "replanning_steps")


@dataclass(frozen=True)
class MetaSettings:
    """The meta-planner's noise of one sample and its cost, both in reward units."""

    noise: float = 1.0
    cost: float = 0.001


def with_task_predictors(study: Study, names: Iterable[str], settings: MetaSettings) -> Study:
    """The study with those of the names as columns. A column of the user's own keeps its name."""
    present = {str(column).casefold() for column in study.trials}
    wanted = [name for name in TASK_PREDICTORS if name in {given.casefold() for given in names} - present]
    if not wanted:
        return study
    blocks, (successors, problem) = study.blocks, compile_blocks(study.task, study.blocks)
    start = pd.Index(study.task.states).get_indexer(blocks["start"])
    cases, case = np.unique([problem, start, blocks["steps"].to_numpy(int)], axis=1, return_inverse=True)
    cell = (cases[0], 0, cases[1])
    myopic = (successors.probability * successors.reward).sum(-1)[cell] - successors.cost[cell]
    myopic = np.where(successors.available[cell], myopic, -np.inf)
    compute = {
        "myopic_gap": lambda: _gap(myopic),
        "normative_samples": lambda: _samples(myopic / study.task.reward_unit, settings),
        "replanning_steps": lambda: _replanning_steps(successors, *cases),
    }
    of_trial = case.ravel()[trial_indices(study).block]
    return replace(study, trials=study.trials.assign(**{name: compute[name]()[of_trial] for name in wanted}))


def _gap(myopic: np.ndarray) -> np.ndarray:
    """Between the two best one-step values, in points; 0 where there is no choice."""
    return np.nan_to_num(np.diff(np.sort(myopic)[:, -2:])[:, 0], posinf=0).round(9)


def _samples(myopic: np.ndarray, settings: MetaSettings) -> np.ndarray:
    from foreplan.meta import optimal_samples

    ranked, options, samples = -np.sort(-myopic), np.isfinite(myopic).sum(1), np.ones(len(myopic), int)
    for count in np.unique(options):
        samples[options == count] = optimal_samples(
            ranked[options == count, :count], settings.cost, noise_sd=settings.noise
        )
    return samples


def _replanning_steps(successors: Successors, problem: np.ndarray, start: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The steps left after the earliest one at which an uncertain transition can be taken."""
    result, case, state = np.zeros(len(problem), int), np.arange(len(problem)), start
    for step in range(steps.max()):
        cell = (problem[case], successors.rule_step(step), state)
        np.maximum.at(result, case, (successors.probability[cell][..., 0] < 1).any(-1) * (steps[case] - step - 1))
        row, action = np.nonzero(successors.available[cell])
        case, state = np.unique([case[row], successors.next_state[cell][row, action, 0]], axis=1)
    return result
