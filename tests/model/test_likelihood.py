from dataclasses import replace
from functools import cache
from itertools import product

import literal
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import foreplan
from foreplan.agents import make_agent
from foreplan.data import Study
from foreplan.model.appraisal import python_scan
from foreplan.model.gathering import observe
from foreplan.model.layout import lay_out
from foreplan.model.likelihood import forecast
from foreplan.model.whole import mixture_at
from foreplan.tasks import NOISY_JUMP


@st.composite
def cases(draw):
    """A random task, study, agent and parameter values."""
    seed = draw(st.integers(0, 999))
    task = literal.random_task(seed, draw(st.sampled_from([3, 10])), draw(st.integers(2, 4)), draw(st.booleans()))
    task = replace(task, depths=draw(st.sampled_from([None, None, (1, 3)])))
    study = literal.random_study(task, seed, draw(st.sampled_from([(3,), (2, 3), (1, 2, 4)])))
    agent = make_agent(
        task,
        draw(st.sampled_from(literal.STRATEGIES)),
        int(study.trials["steps"].max()),
        depth_rule=draw(st.sampled_from(["carry", "spent", "independent"])),
        discount_scope=draw(st.sampled_from(["tree", "choice"])),
        lapse=draw(st.booleans()),
        max_depth=draw(st.sampled_from([None, None, 1, 2])),
    )
    rng = np.random.default_rng(seed)
    return study, agent, {each.name: float(each.natural(np, rng.normal(-0.5))) for each in agent.parameters}


def test_log_likelihoods_match_the_reference(expected, shared):
    read = cache(lambda log: foreplan.read(shared / log))
    for case in expected("log-likelihoods"):
        study = read(case["log"])
        agent = make_agent(study.task, case["strategy"], 3, depth_rule=case["rule"], discount_scope=case.get("scope"))
        odds = np.log(case["depth_probs"]) - np.log(case["depth_probs"][0])
        terms = literal.mixture(
            literal.plain_model(study, agent), case | {"depth2": odds[1], "depth3": odds[2]}
        ).log_likelihood
        assert study.trials["action"].count() == case["choices"]
        assert terms.sum() == pytest.approx(case["log_likelihood"], abs=1e-6), case


@given(cases())
def test_likelihood_and_depth_equal_the_literal_model(case):
    study, agent, values = case
    model, joint = literal.plain_model(study, agent), literal.joint_probabilities(agent, values, study.trials)
    mixture = literal.mixture(model, values)
    np.testing.assert_allclose(model.layout.collect(mixture.log_likelihood), np.log(joint.sum(1)), atol=1e-10)
    posterior = [model.layout.collect(share) for share in mixture.depth_posterior]
    np.testing.assert_allclose(np.transpose(posterior), joint / joint.sum(1, keepdims=True), atol=1e-10)


@given(cases())
def test_forecasts_multiply_to_the_likelihood(case):
    study, agent, values = case
    model = literal.plain_model(study, agent)
    mixture = literal.mixture(model, values)
    chances = model.layout.collect(forecast(np, model.observations, mixture))
    step, action = study.trials["step"].to_numpy() - 1, pd.Index(agent.task.actions).get_indexer(study.trials["action"])
    block = np.cumsum(step == 0) - 1
    np.testing.assert_allclose(chances[:, step, block].sum(0), 1)
    logs = np.log(np.where(action >= 0, chances[action, step, block], 1))
    np.testing.assert_allclose(np.bincount(block, logs), model.layout.collect(mixture.log_likelihood), atol=1e-10)


@pytest.mark.parametrize("variant", ["discounted-full", "learning+spent", "pruning+independent+lapse", "random"])
def test_the_likelihood_sums_to_one_over_all_plays(variant):
    task, block = literal.random_task(5), {"block": 1, "map": 0, "steps": 3}
    plays = [([], 0, 1.0)]
    for step in range(3):
        plays = [
            ([*rows, block | {"step": step + 1, "state": state, "action": action, "next_state": end}], end, chance * p)
            for (rows, state, chance), action in product(plays, task.actions)
            if task.rule(block, step, state, action)
            for end, p, _ in task.rule(block, step, state, action).outcomes
        ]
    trials = pd.DataFrame([{"participant": str(i)} | row for i, (rows, *_) in enumerate(plays) for row in rows])
    agent = make_agent(task, variant, 3)
    study, values = Study(task, trials), {parameter.name: 0.4 for parameter in agent.parameters}
    observations = observe(study, lay_out(task, study.blocks, in_order=True), agent)
    terms = mixture_at(np, python_scan, observations, values).log_likelihood
    assert np.exp(terms).ravel() @ [chance for *_, chance in plays] == pytest.approx(1)


def test_improbable_choices_do_not_underflow():
    block = {f"planet{i}": value for i, value in enumerate([0, 20, 0, 0, -20, 0], 1)} | {"noise": "low"}
    row = block | {"participant": "a", "block": 1, "step": 1, "state": 1, "action": "jump", "next_state": 5}
    study = foreplan.read(pd.DataFrame([row]))
    model = literal.plain_model(study, make_agent(NOISY_JUMP, "pruning", 1))
    assert literal.mixture(model, {"beta": 5000.0, "theta": 0.0}).log_likelihood == pytest.approx(-4 * 5000)
