"""The sampler is exact if its density is the model's own times the map's Jacobian, whatever the approximation."""

from dataclasses import replace

import literal
import numpy as np
import pytest
from scipy import stats

import foreplan
from foreplan.agents import make_agent
from foreplan.inference.approximation import unit_chart
from foreplan.inference.chain import evaluate
from foreplan.inference.compiler import bind, to_device
from foreplan.inference.coordinates import hierarchy_of, move_intercepts, place
from foreplan.inference.dynamics import Target, travel
from foreplan.inference.hopping import make_hop
from foreplan.model.whole import make_model
from foreplan.model.regression import make_regression


def space_model(formula, per_group=False):
    design = foreplan.built_in_design("noisy-jump").head(8)
    study = foreplan.simulate(design=design, participants=4, effect={"group": 0}).study
    return make_model(
        make_agent(study.task, "discounted-pruning", 3), make_regression(study, [formula], []), {}, per_group
    )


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
}


def arbitrary_chart(prior, rng):
    chart = unit_chart(prior)
    moved = chart._make(part + 0.2 * rng.random(part.shape) for part in chart)
    return moved._replace(trading=np.ones(()))


def jacobian(function, x):
    return np.array([function(x + step) - function(x - step) for step in 1e-6 * np.eye(len(x))]) / 2e-6


@pytest.mark.parametrize("name", MODELS)
def test_the_density_is_the_prior_times_the_jacobian(name):
    population, rng = MODELS[name]().population, np.random.default_rng(0)
    prior = hierarchy_of(population)
    chart, gaps = arbitrary_chart(prior, rng), []
    for position in rng.normal(0, 0.5, (3, len(chart.scale))):
        (spreads, coefficients, z, u), own, rest = place(np, prior, chart, position)
        means = np.zeros_like(z)
        density = stats.halfnorm.logpdf(spreads, scale=[spread.scale for spread in population.spreads]).sum()
        for coefficient, value, column in zip(population.coefficients, coefficients, population.design, strict=True):
            means[coefficient.entry] += value * column
            density += stats.norm.logpdf(value, *coefficient.prior[:2])
        density += (
            stats.norm.logpdf(z, means, spreads[population.spread_of]).sum()
            + stats.norm.logpdf(u, 0, spreads[-1]).sum()
        )
        matrix = jacobian(lambda x: np.concatenate([part.ravel() for part in place(np, prior, chart, x)[0]]), position)
        gaps.append(density + np.linalg.slogdet(matrix)[1] - own.sum() - rest)
    np.testing.assert_allclose(gaps, gaps[0], atol=1e-5)


@pytest.mark.parametrize("name", ["predictors", "general"])
def test_the_compiled_gradient_equals_finite_differences_and_trajectories_reverse(name):
    model, rng = MODELS[name](), np.random.default_rng(0)
    prior = hierarchy_of(model.population)
    chart, program = arbitrary_chart(prior, rng), bind(travel, Target(prior, model.evidence, model.exposure))

    def density(position):
        draw, own, rest = place(np, prior, chart, position)
        return model.log_likelihood(draw.z, draw.u).sum() + own.sum() + rest

    position = rng.normal(0, 0.2, len(chart.scale))
    state, record = evaluate(program, to_device(chart), position)
    assert record[: -len(position)].sum() == pytest.approx(density(position), rel=1e-5)
    np.testing.assert_allclose(state[2], jacobian(density, position), rtol=1e-3, atol=1e-3)

    state[1], turn = rng.normal(size=len(position)), np.array([[1], [-1], [1]], np.float32)
    there = np.array(program(to_device(chart), state, np.float32(0.01), np.int32(10))[0])
    back = np.array(program(to_device(chart), turn * there, np.float32(0.01), np.int32(10))[0])
    assert np.abs(there[0] - state[0]).max() > 0.1
    np.testing.assert_allclose((turn * back)[:2], state[:2], atol=1e-4)


@pytest.mark.parametrize("name", ["predictors", "general"])
def test_hops_draw_intercepts_from_their_conditional_and_move_nothing_else(name):
    model, rng = MODELS[name](), np.random.default_rng(0)
    prior = hierarchy_of(model.population)
    chart, hop = arbitrary_chart(prior, rng), make_hop(Target(prior, model.evidence, model.exposure))
    position = rng.normal(0, 0.5, len(chart.scale))
    before = place(np, prior, chart, position)[0]

    # Intercepts that start from their exact conditional must keep it.
    grid, sd = np.linspace(-6, 6, 601) * before.spreads[-1], before.spreads[-1]
    terms = [model.layout.collect(model.log_likelihood(before.z, np.full(len(before.u), value))) for value in grid]
    density = np.array([np.bincount(model.population.block_of, own) for own in terms]).T - grid**2 / (2 * sd**2)
    cumulative = np.exp(density - density.max(1, keepdims=True)).cumsum(1)
    cumulative /= cumulative[:, -1:]
    starts, ends = rng.random((300, len(before.u))), []
    for start in starts:
        u = np.array([np.interp(own, curve, grid) for own, curve in zip(start, cumulative, strict=True)])
        after = place(np, prior, chart, hop(chart, move_intercepts(prior, chart, position, before, u - before.u), rng))[
            0
        ]
        for kept, was in zip(after[:3], before[:3], strict=True):
            np.testing.assert_allclose(kept, was, atol=1e-9)
        ends.append([np.interp(own, grid, curve) for own, curve in zip(after.u, cumulative, strict=True)])
    assert stats.ks_1samp(np.ravel(ends), stats.uniform.cdf).pvalue > 0.01
    assert abs(np.corrcoef(starts.ravel(), np.ravel(ends))[0, 1]) < 0.15
