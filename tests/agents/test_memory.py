"""What a learner is told, in simulation and in fitting."""

import literal
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import foreplan
from foreplan import Column, InputError, Memory, Outcome, Parameter, Strategy, Task, Transition
from foreplan.agents import make_agent

PAYS = {"left": 0.8, "right": 0.3}
BANDIT = Task(
    "bandit", (0,), tuple(PAYS), (), lambda b, t, s, a: Transition([Outcome(0, PAYS[a], 1), Outcome(0, 1 - PAYS[a])])
)
WIN_STAY = Strategy(
    "win-stay",
    [Parameter("stay", "identity")],
    memory=Memory(lambda hits: (-1, 0), lambda items, event, values: (event.action, event.reward)),
    feature=lambda at, action, values: values["stay"] * (at.memory[0] == action) * (2 * at.memory[1] - 1),
    plans=False,
)


def log_likelihoods(study, strategy, values):
    model = literal.plain_model(study, make_agent(study.task, strategy, 1))
    return model.layout.collect(literal.mixture(model, values).log_likelihood)


@pytest.fixture(scope="module")
def bandit():
    design = pd.DataFrame({"steps": [1] * 100, "start": 0})
    return foreplan.simulate(BANDIT, WIN_STAY, 60, design=design, set={"stay": 2}).study


def test_a_bandit_player_is_told_the_reward_that_happened(bandit):
    trials = bandit.trials
    before = trials.groupby("participant")[["action", "reward"]].shift()
    stays = trials["action"] == before["action"]
    assert stays.groupby(before["reward"]).mean().tolist() == pytest.approx(expit([-2, 2]), abs=0.025)
    chance = expit(1.5 * (2 * before["reward"].to_numpy(float, na_value=0.5) - 1) * np.where(stays, 1, -1))
    np.testing.assert_allclose(log_likelihoods(bandit, WIN_STAY, {"stay": 1.5}), np.log(chance), atol=1e-12)


def test_a_log_that_leaves_the_reward_open_is_refused(bandit):
    study = foreplan.read(bandit.trials.drop(columns="reward"), task=BANDIT)
    with pytest.raises(InputError, match="Give the reward"):
        log_likelihoods(study, WIN_STAY, {"stay": 1.5})


def reversal_task(hit, listing, states):
    """The prize follows `left` with the probability `hit`, and `right` otherwise, until they swap."""

    def rule(block, step, state, action):
        wins = hit if (action == "left") != block["reversed"] else 1 - hit
        outcomes = [Outcome(states - 1, wins, 1), Outcome(0, 1 - wins, 0)]
        return Transition(LISTINGS[listing](outcomes), kind=action)

    return Task(
        "reversal", range(states), ("left", "right"), [Column("reversed", (0, 1))], rule, kinds=("left", "right")
    )


LISTINGS = {
    "prize first": list,
    "prize last": lambda outcomes: outcomes[::-1],
    "likeliest first": lambda outcomes: sorted(outcomes, key=lambda outcome: -outcome.probability),
    "in halves": lambda outcomes: [outcome._replace(probability=outcome.probability / 2) for outcome in 2 * outcomes],
}


@pytest.mark.parametrize("states", [1, 2])
@pytest.mark.parametrize("listing", LISTINGS)
@pytest.mark.parametrize("hit", [0.8, 1.0])
def test_a_reversal_is_learnt_and_not_seen(hit, listing, states):
    task = reversal_task(hit, listing, states)
    design = pd.DataFrame({"reversed": [0] * 10 + [1] * 30, "steps": 1, "start": 0})
    for alpha, late_lefts in {0.0: (0.9, 1), 0.4: (0, 0.25)}.items():
        values = {"beta": 6.0, "theta": 0.0, "alpha": alpha}
        study = foreplan.simulate(task, "learning", 20, design=design, set=values).study
        assert late_lefts[0] <= (study.trials.query("block > 30")["action"] == "left").mean() <= late_lefts[1]
        expected = []
        for trial in study.trials.itertuples():
            if trial.block == 1:
                wins = {"left": hit, "right": 1 - hit}
            expected.append(expit(6 * (2 * wins[trial.action] - sum(wins.values()))))
            wins[trial.action] += alpha * (trial.reward - wins[trial.action])
        np.testing.assert_allclose(log_likelihoods(study, "learning", values), np.log(expected), atol=1e-4)
