import numpy as np
import pandas as pd
import pytest

import foreplan
from examples import three_stage

(AGENT,) = three_stage.task.strategies
TRUTH = {"beta": 1.5, "theta": 0, "late": -0.7, "forget": 0.2}


def lab_table(depth):
    trials = foreplan.simulate(three_stage.task, None, 6, random_blocks=150, set={"depth": depth, **TRUTH}).study.trials
    trials["choice"] = trials["action"].map({"one": 1, "two": 2})
    first, second = (trials[trials["step"] == step].reset_index() for step in (1, 2))
    rest = {"middle": second["state"], "second": second["choice"], "end": second["next_state"] - 2}
    return second[["participant", "reward"]].assign(trial=first["block"], first=first["choice"], **rest)


def by_hand(lab, depth, beta, late, forget, theta):
    total, odds = 0, np.array([[0.7, 0.3], [0.3, 0.7]])
    for _, rows in lab.groupby("participant"):
        rewards, habits = np.zeros((2, 2)), np.zeros((2, 2))
        for first, middle, second, end, reward in (
            rows[["first", "middle", "second", "end", "reward"]].to_numpy(int) - 1
        ):
            planned = odds @ rewards
            for q, choice in (
                (odds @ (planned if depth == 2 else habits).max(1), first),
                (np.exp(late) * planned[middle], second),
            ):
                logits = beta * q / 0.2 + [0, theta]
                total += logits[choice] - np.logaddexp(*logits)
            for table, cell in ((rewards, divmod(end, 2)), (habits, (middle, second))):
                table *= 1 - forget
                table[cell] = reward + 1
    return total


@pytest.mark.parametrize("depth", [1, 2])
def test_the_likelihood_is_as_written_out_and_tells_the_depth(depth, reshaped, pooled):
    lab = lab_table(depth)
    study = reshaped(three_stage, lab)
    found = [pooled(study, AGENT, each).log_likelihood(**TRUTH) for each in (1, 2)]
    assert found == pytest.approx([by_hand(lab, each, **TRUTH) for each in (1, 2)])
    assert np.argmax(found) + 1 == depth


def test_the_paying_end_stays_for_a_while():
    design = foreplan.built_in_design(three_stage.task)
    runs = design.groupby((design["paying"].diff() != 0).cumsum()).size()
    assert runs.iloc[:-1].min() >= 4
    assert set(design["paying"]) == {1, 2, 3, 4}


def test_the_real_data_are_read_whole(shared):
    lab = pd.read_csv(shared / "data/three-stage/trials.csv")
    study = foreplan.read(three_stage.reshape(lab), task=three_stage.task)
    assert (len(study.blocks), study.trials["reward"].sum()) == (len(lab), lab["reward"].sum())
