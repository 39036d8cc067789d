import json
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreplan.errors import InputError
from foreplan.meta import expected_gain, optimal_samples, optimum, posterior, utility_curve

seeds = st.integers(0, 2**32)
sizes = st.integers(2, 8)
costs = st.floats(-5, -1).map(lambda power: 10**power)


def test_shared_values(shared):
    cases = json.loads((shared / "expected/optimal-samples.json").read_text())
    assert cases
    for case in cases:
        samples, utility = case.pop("samples"), case.pop("utility")
        assert optimal_samples(**case) == samples, case
        assert optimum(**case).utility == pytest.approx(utility, abs=1e-12), case


@given(seeds, sizes, st.integers(0, 30))
def test_posterior_is_the_papers(literal_posterior, random_model, seed, actions, samples):
    mean, model = random_model(seed, actions, 2)
    np.testing.assert_allclose(posterior(mean, samples, **model), literal_posterior(mean, samples, **model), atol=1e-12)


def test_posterior_at_the_limits():
    beliefs = posterior([5, 5, 5, 5], 4, prior_mean=1, prior_sd=[0, np.inf, 1, 0], noise_sd=[1, 1, 0, 0])
    np.testing.assert_array_equal(beliefs, [[1, 5, 5, 1], [0, 0.5, 0, 0]])
    no_past = posterior([1, 1], past_mean=[np.nan, 3], past_count=[0, 2])
    np.testing.assert_allclose(no_past.mean, [1 / 2, 7 / 4])


@pytest.mark.parametrize("seed", range(3))
def test_curve_is_the_papers(literal_max, literal_posterior, random_model, seed):
    myopic, model = random_model(seed, 4)
    mean, sd = literal_posterior(myopic, 1, **model)
    moves = [np.sqrt(k * sd**4 / (k * sd**2 + model["noise_sd"] ** 2)) for k in range(6)]
    literal = [literal_max(mean, move) - mean.max() - 0.01 * 4 * (k + 1) for k, move in enumerate(moves)]
    np.testing.assert_allclose(utility_curve(myopic, 0.01, 6, **model), literal, atol=1e-12)


@given(seeds, sizes, st.floats(-3.7, -1), st.sampled_from([0.3, 1, 2]))
def test_optimum_is_the_top_of_an_exhaustive_scan(random_model, seed, actions, power, decades):
    myopic, model = random_model(seed, actions, decades)
    sd = posterior(myopic, **model).sd
    cost = 10**power * sd.max()
    bound = 2 + int(expected_gain(posterior(myopic, **model).mean, sd) / (cost * actions))
    curve = utility_curve(myopic, cost, bound, **model)
    assert optimal_samples(myopic, cost, **model) == curve.argmax() + 1
    assert optimum(myopic, cost, **model).utility == pytest.approx(curve.max(), abs=1e-13 * sd.max())
    assert (np.diff(curve[len(utility_curve(myopic, cost, **model)) - 1 :]) < 0).all()


def test_two_peaks_away_from_one():
    """A precise rival pays off within a few samples, and a noisy one only after hundreds."""
    myopic, model = [0, 0, -1], {"prior_mean": [0, 0, -1], "prior_sd": [0, 1, 1], "noise_sd": [1, 0.5, 25]}
    cost = np.geomspace(1e-5, 3e-5, 60)[:, None]
    curves = utility_curve(myopic, cost, 1500, **model)
    peaks = (np.diff(np.sign(np.diff(curves)), axis=1) < 0).sum(1)
    best = optimal_samples(myopic, cost, **model)
    assert (peaks == 2).any()
    assert (best[:-1] / best[1:]).max() > 5
    np.testing.assert_array_equal(best, curves.argmax(1) + 1)


def test_utility_can_fall_before_it_peaks():
    curve = utility_curve([0, 3], 0.001)
    assert curve[1] < curve[0] < curve[5] == curve.max()
    assert optimal_samples([0, 3], 0.001) == 6


@pytest.mark.parametrize("cost", ["1e-6", "3e-8", "1e-9", "1e-10"])
@pytest.mark.parametrize("hopeless", [0, 3])
def test_tiny_costs_against_exact_arithmetic(cost, hopeless):
    """Two tied actions gain √((T − 1) / (2π(T + 1))). Hopeless extra ones send that through the quadrature."""
    best = int(optimal_samples([0, 0] + [-100] * hopeless, float(cost)))
    pi = Decimal("3.141592653589793238462643383")
    left, top, right = (
        ((t - 1) / (2 * pi * (t + 1))).sqrt() - Decimal(cost) * (2 + hopeless) * t for t in (best - 1, best, best + 1)
    )
    assert left < top > right


@given(seeds, sizes, costs, st.floats(-1e3, 1e3))
def test_shifting_changes_nothing(random_model, seed, actions, cost, shift):
    myopic, model = random_model(seed, actions)
    shifted = model | {name: model[name] + shift for name in ("prior_mean", "past_mean")}
    assert optimal_samples(myopic + shift, cost, **shifted) == optimal_samples(myopic, cost, **model)


@given(seeds, sizes, costs, st.floats(-100, 100).map(lambda power: 10**power))
def test_scaling_changes_nothing(random_model, seed, actions, cost, scale):
    myopic, model = random_model(seed, actions)
    scaled = {name: value * (1 if name == "past_count" else scale) for name, value in model.items()}
    assert optimal_samples(myopic * scale, cost * scale, **scaled) == optimal_samples(myopic, cost, **model)


@given(seeds, sizes)
def test_a_higher_cost_never_raises_the_optimum(random_model, seed, actions):
    myopic, model = random_model(seed, actions, 1)
    assert (np.diff(optimal_samples(myopic, np.geomspace(1e-8, 10, 60)[:, None], **model)) <= 0).all()


@given(seeds, sizes, st.integers(2, 20))
def test_the_predicted_maximum_agrees_with_simulation(literal_posterior, random_model, seed, actions, samples):
    myopic, model = random_model(seed, actions)
    mean, sd = literal_posterior(myopic, 1, **model)
    rng = np.random.default_rng(seed)
    values = rng.normal(mean, sd, (20_000, actions))
    further = rng.normal((samples - 1) * values, np.sqrt(samples - 1) * model["noise_sd"])
    maxima = literal_posterior((myopic + further) / samples, samples, **model)[0].max(1)
    predicted = mean.max() + utility_curve(myopic, 1, samples, **model)[-1] + actions * samples
    assert abs(maxima.mean() - predicted) < 4.5 * maxima.std() / np.sqrt(len(maxima))


def test_every_parameter_broadcasts(random_model, monkeypatch):
    monkeypatch.setattr("foreplan.meta.arguments.CHUNK", 20)
    monkeypatch.setattr("foreplan.meta.offline.CHUNK", 20)
    myopic, model = random_model(0, 4)
    myopic, cost = myopic * np.array([0.5, 1, 2])[:, None], np.array([1e-4, 1e-3])[:, None, None]
    noise = model.pop("noise_sd") * np.array([1, 2, 3])[:, None]
    best, curves = (
        optimal_samples(myopic, cost, noise_sd=noise, **model),
        utility_curve(myopic, cost, 7, noise_sd=noise),
    )
    assert (best.shape, best.dtype, curves.shape) == ((2, 3), np.int64, (2, 3, 7))
    for i, j in np.ndindex(2, 3):
        assert best[i, j] == optimal_samples(myopic[j], cost[i].item(), noise_sd=noise[j], **model)
        np.testing.assert_allclose(curves[i, j], utility_curve(myopic[j], cost[i].item(), 7, noise_sd=noise[j]))
    assert optimal_samples(np.zeros((0, 3)), 0.1).shape == (0,)


def test_a_layer_costs_the_sum_over_actions():
    assert optimum([0, 1, 0.5], [1e-3, 2e-3, 6e-3]) == pytest.approx(optimum([0, 1, 0.5], 3e-3))


@pytest.mark.parametrize(
    "case",
    [
        {"myopic": [0.5], "cost": 1e-30},
        {"myopic": [0, 0, 0], "cost": 1e-9, "noise_sd": 0},
        {"myopic": [0, 0, 0], "cost": 1e-9, "prior_sd": 0},
        {"myopic": [0, 0, 0], "cost": 1e-9, "noise_sd": 1e100},
        {"myopic": [0, 0, 0], "cost": 1e-9, "past_mean": 0, "past_count": 1, "past_sd": 0},
        {"myopic": [0, 50, -1e100], "cost": 1e-15},
        {"myopic": [0, 0, 0], "cost": 1e100},
    ],
)
@pytest.mark.filterwarnings("error")
def test_nothing_worth_learning(case):
    assert optimal_samples(**case) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cost": 0}, "cost must be positive"),
        ({"cost": np.nan}, "cost must be finite"),
        ({"cost": 1e-17}, "cost must be at least 1e-15 times"),
        ({"cost": [0.1, 0.2, 0.3]}, r"cost\[\.\.\., None\]"),
        ({"myopic": []}, "myopic must list at least one action"),
        ({"myopic": [0, np.nan]}, "myopic must be finite"),
        ({"prior_sd": -1}, "prior_sd must be"),
        ({"prior_sd": np.nan}, "prior_sd must be"),
        ({"noise_sd": [1, -1]}, "noise_sd must be zero or more"),
        ({"noise_sd": [1, 1, 1]}, "noise_sd has 3 values"),
        ({"past_sd": -1}, "past_sd must be"),
        ({"past_mean": 1}, "past_mean and past_count go together"),
        ({"past_mean": 1, "past_count": -1}, "past_count must be"),
        ({"past_mean": [0, np.nan], "past_count": [0, 1]}, "past_mean must be"),
    ],
)
@pytest.mark.parametrize("function", [optimal_samples, utility_curve])
def test_bad_input(function, change, message):
    with pytest.raises(InputError, match=message):
        function(**{"myopic": [0, 1], "cost": 0.01} | change)


@pytest.mark.parametrize("length", [0, 2.5, 10**9])
def test_bad_curve_length(length):
    with pytest.raises(InputError, match="max_samples"):
        utility_curve([0, 1], 0.01, length)
