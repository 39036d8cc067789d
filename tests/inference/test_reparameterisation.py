"""The sampler is exact if its density is the model's own times the map's Jacobian, whatever the approximation."""

from dataclasses import replace

import literal
import numpy as np
import pytest
from scipy import stats

import foreplan
from foreplan.agents import make_agent
from foreplan.inference.compiler import to_device
from foreplan.inference.leapfrog import Dynamics
from foreplan.inference.reparameterisation import Trade, locate, place, unit_map
from foreplan.model.gradient import likelihood_of
from foreplan.model.regression import make_regression
from foreplan.model.whole import make_model


def space_model(formula, per_group=False, strategy="discounted-pruning"):
    design = foreplan.built_in_design("noisy-jump").head(8)
    study = foreplan.simulate(design=design, participants=4, effect={"group": 0}).study
    return make_model(make_agent(study.task, strategy, 3), make_regression(study, [formula], []), {}, per_group)


def general_model():
    """Three actions, a memory, a lapse, mixed horizons, and slopes and intercepts on blocks in different orders."""
    study = literal.random_study(literal.random_task(1), 1)
    study = replace(study, trials=study.trials.assign(x=study.trials["block"] ** 0.5))
    regression = make_regression(study, ["depth ~ x", "alpha ~ session"], ["alpha"])
    return make_model(make_agent(study.task, "learning+independent+lapse", 3), regression, {})


MODELS = {
    "plain": lambda: space_model("depth ~ 1"),
    "per group": lambda: space_model("depth ~ 1", per_group=True),
    "predictors": lambda: space_model("depth ~ noise * group"),
    "general": general_model,
    "one number for all": lambda: space_model("depth ~ noise", strategy="pruning+commit"),
}


def arbitrary_map(prior, rng):
    """Any numbers, but for the shapes that the map relies on: triangular roots and orthonormal directions."""
    at = unit_map(prior)
    moved = {name: part + 0.2 * rng.random(part.shape) for name, part in at._asdict().items() if name != "trade"}
    weights, directions, share = (rng.random(part.shape) for part in at.trade)
    basis = np.linalg.qr(directions)[0]
    directions = np.pad(basis, ((0, 0), (0, len(share) - basis.shape[1])))
    moved["root"] *= np.tri(len(at.root))[..., None]
    return at._replace(**moved | {"trade": Trade(0.05 * weights, directions, 0.8 * share), "freed": 0 * at.freed})


def jacobian(function, x):
    return np.array([function(x + step) - function(x - step) for step in 1e-6 * np.eye(len(x))]) / 2e-6


@pytest.mark.parametrize("name", ["plain", "per group", "predictors", "general"])
def test_the_density_is_the_prior_times_the_jacobian(name):
    population, rng = MODELS[name]().population, np.random.default_rng(0)
    prior = population.hierarchy
    at, gaps = arbitrary_map(prior, rng), []
    for position in rng.normal(0, 0.5, (3, len(at.scale))):
        (spreads, coefficients, z, u), each, rest = place(np, prior, at, position)
        means = np.zeros_like(z)
        density = stats.halfnorm.logpdf(spreads, scale=[spread.scale for spread in population.spreads]).sum()
        for coefficient, value, column in zip(population.coefficients, coefficients, population.design, strict=True):
            means[coefficient.entry] += value * column
            density += stats.norm.logpdf(value, *coefficient.prior[:2])
        density += (
            stats.norm.logpdf(z, means, spreads[population.spread_of]).sum()
            + stats.norm.logpdf(u, 0, spreads[population.item_spread]).sum()
        )
        matrix = jacobian(lambda x: np.concatenate([part.ravel() for part in place(np, prior, at, x)[0]]), position)
        gaps.append(density + np.linalg.slogdet(matrix)[1] - each.sum() - rest)
    np.testing.assert_allclose(gaps, gaps[0], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["predictors", "general"])
def test_the_compiled_gradient_equals_finite_differences_and_trajectories_reverse(name):
    model, rng = MODELS[name](), np.random.default_rng(0)
    prior = model.population.hierarchy
    at, dynamics = arbitrary_map(prior, rng), Dynamics(prior, likelihood_of(model))

    def density(position):
        draw, each, rest = place(np, prior, at, position)
        return model.log_likelihood(draw.z, draw.u).sum() + each.sum() + rest

    position = rng.normal(0, 0.2, len(at.scale))
    state = dynamics.state_at(to_device(at), position)
    assert state.terms.sum() == pytest.approx(density(position), rel=1e-5)
    np.testing.assert_allclose(state.gradient, jacobian(density, position), rtol=1e-3, atol=1e-3)

    start = state._replace(momentum=rng.normal(size=len(position)))
    there = dynamics.leapfrog(to_device(at), start, 0.01, 10)
    back = dynamics.leapfrog(to_device(at), there._replace(momentum=-there.momentum), 0.01, 10)
    assert np.abs(there.position - start.position).max() > 0.1
    np.testing.assert_allclose([back.position, -back.momentum], [start.position, start.momentum], atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_locate_inverts_place(name):
    prior, rng = MODELS[name]().population.hierarchy, np.random.default_rng(0)
    at = arbitrary_map(prior, rng)
    position = rng.normal(0, 0.5, len(at.scale))
    draw = place(np, prior, at, position)[0]
    found = locate(prior, at, draw, rng)
    for part, again in zip(draw, place(np, prior, at, found)[0], strict=True):
        np.testing.assert_allclose(again, part, atol=1e-8)
    assert np.allclose(found, position, atol=1e-8) == (name != "one number for all")
