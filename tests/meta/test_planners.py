from itertools import cycle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from foreplan.errors import InputError
from foreplan.meta import plan_best_first, plan_online, utility_curve
from foreplan.meta.rules import Situation, gain_per_sample

seeds = st.integers(0, 2**32)
both = pytest.mark.parametrize("plan", [plan_online, plan_best_first])


class Search:
    """A user's sampler that remembers its calls."""

    def __init__(self, values, noise_sd=1, seed=0):
        self.values, self.noise_sd = values, np.broadcast_to(noise_sd, len(values))
        self.rng, self.calls = np.random.default_rng(seed), []

    def __call__(self, action):
        self.calls.append((action, self.rng.normal(self.values[action], self.noise_sd[action])))
        return self.calls[-1][1]

    def after(self, calls):
        """Each action's sample mean and count after so many calls."""
        actions, values = zip(*self.calls[:calls], strict=True)
        return np.bincount(actions, values) / np.bincount(actions), np.bincount(actions)


def scanned_rates(mean, sd, noise_sd, longest):
    """KG* by trying every batch size."""
    k = np.arange(1, longest + 1)[:, None]
    gap = np.abs(mean - [np.delete(mean, action).max() for action in range(len(mean))])
    move = np.sqrt(k * sd**4 / (k * sd**2 + noise_sd**2))
    return ((move * np.exp(-((gap / move) ** 2) / 2) / np.sqrt(2 * np.pi) - gap * ndtr(-gap / move)) / k).max(0)


@given(seeds, st.integers(2, 6), st.sampled_from([1, 7, 5000]))
def test_gain_per_sample_is_the_best_over_all_batches(seed, actions, left):
    rng = np.random.default_rng(seed)
    mean, sd, noise_sd = rng.normal(size=actions).round(1), *10 ** rng.uniform(-1, 1, (2, actions))
    now = Situation(mean[None], sd[None], noise_sd[None], None, None, np.array([left]))
    np.testing.assert_allclose(gain_per_sample(now)[0], scanned_rates(mean, sd, noise_sd, left), rtol=1e-9, atol=1e-100)


@pytest.mark.parametrize("seed", range(5))
def test_best_first_makes_every_choice_by_the_rule(literal_posterior, random_model, seed):
    _, model = random_model(seed, 4, 0.3)
    search, cost = Search(model["prior_mean"] / 2, model["noise_sd"], seed), np.array([1, 2, 1, 3]) * 1e-4
    decision = plan_best_first(search, 4, cost, **model)
    assert len(search.calls) > 4
    for calls in range(4, len(search.calls) + 1):
        mean, sd = literal_posterior(*search.after(calls), **model)
        worth = scanned_rates(mean, sd, model["noise_sd"], 2000) / cost
        assert (worth.max() > 1) == (calls < len(search.calls))
        assert calls == len(search.calls) or search.calls[calls][0] == worth.argmax()
    np.testing.assert_allclose(decision.beliefs, (mean, sd))
    np.testing.assert_array_equal(decision.samples, search.after(None)[1])
    assert (decision.action, decision.stopped_by) == (mean.argmax(), "cost")


@pytest.mark.parametrize("cost_rule", ["layer", "printed"])
@pytest.mark.parametrize("seed", range(4))
def test_online_makes_every_choice_by_the_rule(literal_max, literal_posterior, seed, cost_rule):
    search = Search([0, 0.1, 0.2], 1.5, seed)
    decision = plan_online(search, 3, 0.002, cost_rule=cost_rule, noise_sd=1.5)
    last = len(search.calls) // 3
    for layers in range(1, last + 1):
        mean, sd = literal_posterior(*search.after(3 * layers), noise_sd=1.5)
        gain = literal_max(mean, np.sqrt(sd**2 / (1 + 1.5**2 / sd**2))) - mean.max()
        assert (gain > 0.002 * 3 * (layers if cost_rule == "printed" else 1)) == (layers < last)
    assert decision.samples.tolist() == [last] * 3
    assert decision.action == mean.argmax()


@given(seeds, st.integers(2, 8), st.sampled_from(["layer", "printed"]))
def test_offline_and_online_agree_on_the_step_from_one_to_two(random_model, seed, actions, cost_rule):
    """The cost at which U_2 = U_1 is the cost at which online planning starts."""
    myopic, model = random_model(seed, actions)
    threshold = max(np.diff(utility_curve(myopic, 1e-9, 2, **model))[0] / actions + 1e-9, 1e-12)
    for cost in (threshold * (1 - 1e-6), threshold * (1 + 1e-6)):
        decision = plan_online(myopic.item, actions, cost, budget=2 * actions, cost_rule=cost_rule, **model)
        assert decision.samples[0] == utility_curve(myopic, cost, 2, **model).argmax() + 1


@both
@pytest.mark.parametrize("noise_sd", [1, None])
@pytest.mark.parametrize("budget", [6, 7, 11, 20])
def test_the_budget_is_hard(plan, noise_sd, budget):
    search = Search([0, 0, 0])
    decision = plan(search, 3, 1e-12, budget=budget, noise_sd=noise_sd)
    assert budget - 3 < len(search.calls) == decision.samples.sum() <= budget
    assert decision.stopped_by == "budget"


@both
def test_actions_may_be_any_objects(plan):
    values = {"left": 0.0, ("up", 2): 4.0, None: 1.0}
    assert plan(values.get, values, 0.01).action == ("up", 2)


@both
@pytest.mark.parametrize("noise_sd", [1, None])
def test_one_action_is_sampled_once(plan, noise_sd):
    assert plan(lambda _: 2.0, 1, 1e-9, noise_sd=noise_sd, budget=1).samples.tolist() == [1]


@both
def test_noise_is_estimated_for_each_action(plan):
    streams = [cycle([-3, 3]), cycle([-6, 6])]  # tied for good, so the search goes on
    decision = plan(lambda action: next(streams[action]), 2, 1e-12, budget=1000, noise_sd=None)
    assert decision.samples.min() > 100
    np.testing.assert_allclose(decision.noise_sd, [3, 6], rtol=0.05)


def test_estimated_noise_does_nearly_as_well_as_the_true_one():
    net = {}
    for noise_sd in (3, None, 0.3):
        total = 0.0
        for seed in range(120):
            values = np.random.default_rng([seed, 1]).normal(size=5)
            decision = plan_best_first(Search(values, 3, seed), 5, 0.004, noise_sd=noise_sd)
            total += values[decision.action] - 0.004 * decision.samples.sum()
        net[noise_sd] = total / 120
    assert net[None] > net[3] - 0.1
    assert net[None] > net[0.3] + 0.1


@both
@pytest.mark.filterwarnings("error")
def test_identical_samples_are_not_certainty_but_do_end(plan):
    decision = plan(lambda _: 0.0, 4, 1e-3, noise_sd=None)
    assert decision.samples.sum() > 12
    assert (decision.beliefs.sd > 0).all()
    assert plan(float, 4, 1e-3, noise_sd=None, prior_sd=np.inf).action == 3
    assert plan(float, 4, 1e-3, noise_sd=0).samples.tolist() == [1] * 4


@both
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sample": 3}, "sample must be a function"),
        ({"sample": lambda _: np.nan}, r"sample\(0\) must be finite"),
        ({"sample": lambda _: None}, r"sample\(0\) must be a real number"),
        ({"sample": lambda _: [1, 2]}, r"sample\(0\) must return one number"),
        ({"actions": 0}, "actions must be at least 1"),
        ({"actions": 10**12}, "actions must be at most"),
        ({"actions": []}, "actions must list at least one"),
        ({"cost": -1}, "cost must be positive"),
        ({"budget": 2}, "budget must be at least 3"),
        ({"budget": 5, "noise_sd": None}, "budget must be at least 6"),
        ({"budget": 7.5}, "budget must be a whole number"),
        ({"noise_sd": -1}, "noise_sd must be"),
        ({"prior_mean": [0, 1]}, "prior_mean must be one value, or one for each of the 3"),
    ],
)
def test_bad_input(plan, change, message):
    with pytest.raises(InputError, match=message):
        plan(**{"sample": float, "actions": 3, "cost": 0.01} | change)


def test_unknown_cost_rule():
    with pytest.raises(InputError, match="cost_rule"):
        plan_online(float, 3, 0.01, cost_rule="paper")


@pytest.mark.parametrize("plan", [plan_best_first, plan_online])
def test_the_defaults_choose_well_on_another_scale(plan):
    """Under the unit parameters, one sample of each would pass for certainty."""
    rng, regrets = np.random.default_rng(0), {"default": [], "unit": []}
    for values in rng.normal(500, 20, (60, 5)):
        for name, stated in (("default", {}), ("unit", {"prior_mean": 0, "prior_sd": 1, "noise_sd": 1})):
            decision = plan(lambda action, values=values: values[action] + rng.normal(0, 30), 5, 0.01, **stated)
            regrets[name].append(values.max() - values[decision.action])
    assert np.mean(regrets["default"]) < 3 < 6 < np.mean(regrets["unit"])


@pytest.mark.parametrize("noise", [{}, {"noise_sd": None}])
def test_defaults_that_fit_the_samples_are_the_unit_parameters(noise):
    def decide(seed, **stated):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=4)
        return plan_best_first(lambda action: values[action] + rng.normal(), 4, 0.001, **noise, **stated)

    for seed in range(20):
        np.testing.assert_equal(tuple(decide(seed)), tuple(decide(seed, prior_mean=0, prior_sd=1)))
