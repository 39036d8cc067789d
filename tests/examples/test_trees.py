import json

import numpy as np
import pandas as pd
import pytest

import foreplan
from examples import trees


@pytest.fixture(scope="module")
def study():
    return foreplan.simulate(
        trees.task, participants=8, random_blocks=90, set={"depth": 3, "beta": 3, "theta": 0}
    ).study


def test_the_labs_table_becomes_the_trials(study, reshaped):
    paths = study.trials.groupby(study.block_key)["next_state"].agg(lambda nodes: nodes.tolist()).to_numpy()
    lab = study.blocks[["participant", "block", "children", "rewards", "start"]].assign(path=paths)
    expected = study.trials.drop(columns="reward")
    pd.testing.assert_frame_equal(reshaped(trees, lab.rename(columns={"block": "trial"})).trials, expected)


def test_the_likelihood_is_that_of_a_search_of_each_tree(study, pooled):
    expected = 0
    for row in study.trials.itertuples():
        children, rewards = json.loads(row.children), json.loads(row.rewards)

        def worth(node, depth, children=children, rewards=rewards):
            below = [worth(child, depth - 1) for child in children[node - 1] if depth > 1]
            return rewards[node - 1] + max(below, default=0)

        logits = {child: 2 * worth(child, 3) / 4 for child in children[row.state - 1]}
        expected += logits[row.next_state] - np.logaddexp(*logits.values())
    assert pooled(study, "full", 3).log_likelihood(beta=2) == pytest.approx(expected)


def test_the_simulated_depth_explains_the_choices_best(study, pooled):
    assert np.argmax([pooled(study, "full", depth).best(beta=1)[0] for depth in range(1, 6)]) + 1 == 3


@pytest.mark.slow
def test_the_real_data_give_the_known_likelihoods(shared, pooled):
    real = foreplan.read(trees.reshape(pd.read_csv(shared / "data/trees/trials.csv")), task=trees.task)
    found = [pooled(real, "full", depth).best(beta=1)[0] for depth in range(1, 6)]
    assert found == pytest.approx([-3237, -3003, -2956, -2981, -2989], abs=0.5)
