"""A fit whose measure of planning is a parameter, and not the latent depth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import foreplan
from foreplan.agents import make_agent
from foreplan.model.regression import make_regression
from foreplan.model.simulation import play
from foreplan.tasks import TWO_STEP

PEOPLE, TRIALS, RISE = 16, 120, 3
TRUE = np.linspace(0, 7, PEOPLE)


@pytest.fixture(scope="module")
def study():
    """Everyone plans more in the second session."""
    rng = np.random.default_rng(0)
    visits = [(person, session) for person in range(PEOPLE) for session in (0, 1)]
    blocks = pd.concat(
        pd.DataFrame(TWO_STEP.draw_block(rng)[:TRIALS]).assign(
            participant=f"p{person:02}", session=str(session), plan=TRUE[person] + RISE * session
        )
        for person, session in visits
    )
    blocks = blocks.assign(block=blocks.index + 1, trans_prob=0.7).reset_index(drop=True)
    values = {"plan": blocks.pop("plan").to_numpy(), "habit": 1.5, "sticky": 0.5, "beta": 3, "rate": 0.6, "trace": 0.7}
    trials = play(make_agent(TWO_STEP, "hybrid", 2), blocks, values, rng).trials
    return foreplan.read(trials.drop(columns=TWO_STEP.column_names))


@pytest.fixture(scope="module")
def fit(study):
    return foreplan.fit(study, "hybrid", chains=2, min_ess=60, max_r_hat=1.1)


def test_formulas_are_of_the_tasks_measure(study):
    regression = make_regression(study, [], [])
    assert regression.texts(make_agent(TWO_STEP, "hybrid", 2))[:2] == ["plan ~ session", "habit ~ session"]
    assert regression.texts(make_agent(TWO_STEP, "habit-only", 2))[0] == "habit ~ session"
    with pytest.raises(foreplan.InputError, match=r"Unknown outcome 'depth'.* plan"):
        make_regression(study, ["depth ~ session"], [])
    with pytest.raises(foreplan.InputError, match="Did you mean 'plan'"):
        foreplan.fit(replace(study, task=replace(TWO_STEP, measure="plans")))


@pytest.mark.slow
def test_plan_stands_where_depth_does(fit):
    people, blocks, effect = fit.participants, fit.blocks, fit.effects.iloc[0]
    priors = fit.run["models"][0]["priors"]
    assert [priors[name] for name in ("plan", "plan:session", "effects")] == [[0, 3, 2], [0, 2, 1], [0, 1, 0.5]]
    assert fit.converged
    assert fit.run["models"][0]["measure"] == "plan"
    assert not [name for name in (*people, *blocks) if "depth" in name or name.startswith(("theta", "kappa"))]
    assert np.corrcoef(people["plan"], TRUE)[0, 1] > 0.8
    assert effect["outcome"] == "plan"
    assert 0 < effect["low"] < RISE < effect["high"] + 0.5
    assert np.diff(fit.conditions["estimate"]) == pytest.approx([effect["estimate"]], abs=1e-4)
    assert np.diff(blocks.groupby("session")["plan"].mean()) == pytest.approx([effect["estimate"]], abs=0.2)
    np.testing.assert_allclose(blocks.groupby("participant")["plan"].mean(), people["plan"], atol=1e-3)


@pytest.mark.slow
def test_plan_is_reliable_and_stays_are_predicted(fit):
    reliability = fit.reliability.set_index(["measure", "kind"])["estimate"]
    assert set(reliability.index) == {("plan", "split-half"), ("plan", "test-retest")}
    assert reliability.min() > 0.4
    stays = fit.table("stay-probabilities").set_index(["last_reward", "last_transition"])
    np.testing.assert_allclose(stays["predicted"], stays["observed"], atol=0.04)
    assert stays["observed"]["rewarded", "common"] > stays["observed"]["rewarded", "rare"] + 0.1
