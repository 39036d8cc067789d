from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from known_draws import estimated_at
from scipy.special import expit, logsumexp
from scipy.stats import multivariate_normal, norm

import foreplan
from foreplan.agents import make_agent
from foreplan.applying.new_study import Carrier
from foreplan.applying.predicting import _in_parts, _require_same_setting
from foreplan.inference.importance import importance_sample
from foreplan.model.regression import make_regression
from foreplan.model.whole import make_model
from foreplan.tasks import sizes


def test_importance_sampling_agrees_with_quadrature():
    rng = np.random.default_rng(0)
    x = rng.normal(1, 1, (3, 40, 2))
    sign = np.where(rng.random((3, 40)) < expit(x @ [1.5, -0.5]), 1, -1)
    mean, covariance = np.array([0.3, -0.2]), np.array([[2, 0.6], [0.6, 1]])

    def terms(z):
        return np.log(expit(sign * np.einsum("ndk,nbk->dnb", z, x)))

    found = importance_sample(terms, np.tile(mean, (3, 1)), np.tile(covariance, (3, 1, 1)), 2000, rng)
    grid = np.mgrid[-6:6:0.1, -6:6:0.1].reshape(2, -1).T
    joint = terms(grid[None].repeat(3, 0)).sum(-1).T + multivariate_normal(mean, covariance).logpdf(grid)
    np.testing.assert_allclose(found.log_marginal, logsumexp(joint, 1) + np.log(0.01), atol=0.05)
    np.testing.assert_allclose(found.mean(found.z), np.exp(joint - logsumexp(joint, 1)[:, None]) @ grid, atol=0.04)


def test_the_marginal_likelihood_is_unbiased_with_many_parameters():
    """Normal data have it in closed form. An error of 0.1 a person would sway a comparison of models."""
    rng, people, entries = np.random.default_rng(0), 60, 20
    x = rng.normal(0, 0.2, (80, entries))
    y = rng.normal(size=(people, entries)) @ x.T + rng.normal(size=(people, 80))
    prior = np.zeros((people, entries)), np.tile(np.eye(entries), (people, 1, 1))
    found = importance_sample(lambda z: norm.logpdf(z.swapaxes(0, 1) @ x.T - y), *prior, 100 * entries, rng)
    errors = found.log_marginal - multivariate_normal(cov=x @ x.T + np.eye(80)).logpdf(y)
    assert abs(errors.mean()) < 0.02
    spread = np.sqrt(found.mean((found.z - found.mean(found.z)[:, None]) ** 2))
    assert (spread / np.sqrt(np.linalg.inv(x.T @ x + np.eye(entries)).diagonal())).mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("formula", ["depth ~ group * noise + log(age)", "depth ~ rank(age) + block", None])
def test_some_of_the_fitted_people_keep_their_coding_prior_and_likelihood(formula):
    """Three of one group, in blocks that have no low noise: their own centres and levels would be others."""
    design = foreplan.built_in_design("noisy-jump").head(12)
    study = foreplan.simulate(None, "pruning", 16, design=design, effect={"group": 0}).study
    trials = study.trials.assign(age=20 + pd.factorize(study.trials["participant"])[0] ** 2 % 37)
    regression = make_regression(replace(study, trials=trials), [formula or "depth ~ 1"], [])
    model = make_model(make_agent(study.task, "pruning", 3), regression, {}, per_group=not formula, quirks=True)
    prior, rng = model.population.hierarchy, np.random.default_rng(0)
    draw = prior.sample(rng)
    chosen = trials["participant"].isin(study.participants[-3:]) & (trials["noise"] == "high")
    some = replace(study, trials=trials[chosen].reset_index(drop=True))

    carrier = Carrier(estimated_at(model, [draw, draw]))
    (mean, covariance), carried = carrier.prior(some, rng), carrier.carry(some)
    np.testing.assert_allclose(mean.T, prior.entry_means(draw.coefficients)[:, -3:])
    np.testing.assert_allclose(
        covariance.diagonal(0, 1, 2).T, prior.entry_spreads(draw.spreads)[:, -1:].repeat(3, 1) ** 2, atol=1e-8
    )
    whole = model.layout.collect(model.log_likelihood(draw.z, draw.u))[chosen[trials["step"] == 1]]
    np.testing.assert_allclose(
        carried.model.layout.collect(carried.model.log_likelihood(draw.z[:, -3:], carried.u)), whole
    )
    assert not list(carrier.notes(some))


def test_a_study_with_too_much_to_plan_is_predicted_in_parts_of_whole_participants(monkeypatch):
    design = foreplan.built_in_design("noisy-jump").head(12)
    fitted, new = (foreplan.simulate(None, "pruning", count, design=design).study for count in (3, 10))
    model = make_model(make_agent(fitted.task, "pruning", 3), make_regression(fitted, ["depth ~ 1"], []), {})
    estimated = estimated_at(model, [model.population.hierarchy.sample(np.random.default_rng(0))] * 2)
    assert len(list(_in_parts(new, estimated, 512))) == 1
    monkeypatch.setattr(sizes, "PLANNED_VALUES", 1)
    parts = list(_in_parts(new, estimated, 512))
    assert max(len(part.participants) for part in parts) == 3
    pd.testing.assert_frame_equal(pd.concat([part.trials for part in parts], ignore_index=True), new.trials)


def test_a_transition_probability_is_not_taken_for_granted():
    tasks = ("two-step:trans_prob=0.8", "two-step", "two-step:trans_prob=0.7")
    fitted, unstated, stated = (foreplan.simulate(task, participants=1, random_blocks=2).study for task in tasks)
    _require_same_setting(fitted, stated)
    with pytest.raises(foreplan.InputError, match=r"two-step:trans_prob=0\.8"):
        _require_same_setting(fitted, unstated)


@pytest.mark.slow
def test_the_fitted_people_come_out_as_in_the_fit(command, saved, tmp_path):
    fit, folder = saved
    status, said = command("predict", folder, folder / "trials.csv", "--draws", 512, "-o", tmp_path)
    assert status == 0
    assert "not held out" in said
    found, joint = pd.read_csv(tmp_path / "predicted-participants.csv"), fit.participants.head(12)
    for name in ("depth", "beta", "theta"):
        # Not exactly: a population of twelve has learned from each of them, who thus counts twice.
        assert np.sqrt(np.mean(((found[name] - joint[name]) / joint[f"{name}_sd"]) ** 2)) < 1 / 3
        assert 0.75 < (found[f"{name}_sd"] / joint[f"{name}_sd"]).median() < 1.25
    assert found["elpd_chance"].tolist() == pytest.approx([120 * np.log(0.5)] * 12)
    assert pd.read_csv(tmp_path / "predicted-blocks.csv")["depth"].corr(fit.blocks["depth"].head(480)) > 0.98


@pytest.mark.slow
def test_new_blocks_and_unknown_groups_are_predicted_and_named(saved):
    simulation = foreplan.simulate("noisy-jump", "pruning", 10, random_blocks=60, effect={"group": 1}, seed=1)
    prediction = foreplan.predict(saved[0], simulation.study)
    assert "group is A, B, where the fit has" in repr(prediction)
    assert "new to the fit" in repr(prediction)
    assert "not held out" not in repr(prediction)
    people = prediction.participants
    assert people["depth"].corr(simulation.participants["depth"]) > 0.7
    assert (people["elpd"] > people["elpd_chance"]).all()
    with pytest.raises(foreplan.InputError, match="of the task noisy-jump, not uncertain-planet"):
        foreplan.predict(saved[1], foreplan.simulate("uncertain-planet", participants=1).study)
    mixed = saved[0].trials.assign(group=np.where(saved[0].trials["block"] > 9, "<b>A</b>", "_B$"))
    with pytest.raises(foreplan.InputError, match="group varies within participant"):
        foreplan.predict(saved[0], replace(simulation.study, trials=mixed))
