import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import foreplan
from examples import foraging
from foreplan.agents import make_agent
from foreplan.tasks import find_task

BOTH, PLANNING, HEURISTIC = foraging.task.strategies
TRUTH = {"beta": 2, "theta": 0.3, "fear": 0.6}


@pytest.fixture(scope="module")
def study():
    return foreplan.simulate(foraging.task, participants=10, set={"depth": 2, **TRUTH}).study


def test_the_labs_table_becomes_the_trials(study, reshaped):
    trials = study.trials
    now, then = (trials[name].str.split("_", expand=True).astype(int) for name in ("state", "next_state"))
    lab = trials[["participant", "block", *foraging.task.column_names]].assign(
        day=trials["step"], energy=now[0], weather=now[1], forage=1 * (trials["action"] == "forage"), energy_end=then[0]
    )
    seen = (trials["step"] < 5) | (then[0] == 0)
    pd.testing.assert_frame_equal(reshaped(foraging, lab).trials, trials.assign(next_state=trials["next_state"][seen]))


def test_planning_and_the_heuristic_are_both_recovered(study, pooled):
    best, found = pooled(study, BOTH, 2).best(beta=1, theta=0, fear=0)
    assert found == pytest.approx(TRUTH, abs=0.15)
    assert pooled(study, PLANNING, 2).best(beta=1, theta=0)[0] < best - 20
    assert pooled(study, HEURISTIC, 2).best(eager=0, fear=0)[0] < best - 20


def test_a_design_is_judged_by_the_strategies_that_plan():
    scores = foreplan.evaluate_design(foreplan.built_in_design(foraging.task).head(4), foraging.task)
    assert [name for name in scores if name.startswith("separating:")] == ["separating:full+predator/full"]


def test_the_tasks_parts_reach_another_process():
    task = find_task(foraging.__file__)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        agent = pool.submit(make_agent, task, task.strategies[2], 5).result()
    assert agent.added == make_agent(task, task.strategies[2], 5).added


@pytest.mark.slow
def test_the_real_data_give_the_known_bics(shared, pooled):
    real = foreplan.read(foraging.reshape(pd.read_csv(shared / "data/foraging/trials.csv")), task=foraging.task)
    starts = {PLANNING: ("beta", "theta"), HEURISTIC: ("eager", "fear"), BOTH: ("beta", "theta", "fear")}
    bics = np.zeros(3)
    for _, trials in real.trials.groupby("participant"):
        person, penalty = replace(real, trials=trials.reset_index(drop=True)), np.log(trials["action"].count())
        for index, (strategy, names) in enumerate(starts.items()):
            bics[index] += len(names) * penalty - 2 * pooled(person, strategy, 5).best(**dict.fromkeys(names, 0.5))[0]
    assert bics == pytest.approx([8734, 8721, 8204], abs=0.5)
