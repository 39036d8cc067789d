from itertools import product

import numpy as np
import pandas as pd
import pytest

import foreplan
from examples import aversive_pruning as maze

TRUTH = {"beta": 2, "theta": 0, "patience": 0.9, "aversive": 0.4}


@pytest.fixture(scope="module")
def study():
    return foreplan.simulate(maze.task, participants=20, random_blocks=48, set=TRUTH).study


def test_routes_become_steps(study, reshaped):
    routes = study.trials.groupby(study.block_key)["action"].sum().to_numpy()
    trials = reshaped(maze, study.blocks[["participant", "block", "start"]].assign(route=routes)).trials
    pd.testing.assert_frame_equal(
        trials.drop(columns="next_state"), study.trials.drop(columns=["next_state", "reward"])
    )
    assert set(trials["steps"]) == set(range(2, 9))


def test_a_key_is_worth_its_best_discounted_route(study, pooled):
    def worth(box, keys):
        total, discount = 0, 1
        for key in keys:
            box, points = maze.MAZE[box][key]
            total, discount = total + discount * points, discount * (0.4 if points == -70 else 0.9)
        return total

    expected = 0
    cases = study.trials.assign(left=study.trials["steps"] - study.trials["step"]).groupby(["state", "left", "action"])
    for (box, left, action), count in cases.size().items():
        logits = [2 / 30 * max(worth(box, (key, *rest)) for rest in product((0, 1), repeat=left)) for key in (0, 1)]
        expected += count * (logits[maze.KEYS.index(action)] - np.logaddexp(*logits))
    assert pooled(study, "patience+aversive", 8).log_likelihood(**TRUTH) == pytest.approx(expected)


def test_both_discounts_are_recovered(study, pooled):
    best, found = pooled(study, "patience+aversive", 8).best(beta=1, patience=0.7, aversive=0.7)
    assert (found["patience"], found["aversive"]) == pytest.approx((0.9, 0.4), abs=0.05)
    assert pooled(study, "patience", 8).best(beta=1, patience=0.7)[0] < best - 20
