import numpy as np
import pytest
from scipy.special import expit, logit

from foreplan.inference.approximation import approximate, refit
from foreplan.inference.hierarchy import Draw, Hierarchy
from foreplan.inference.sites import Sites, corners, match_participants
from foreplan.inference.target import Scores


@pytest.mark.parametrize("lapse", [0.6, 0.77, 0.9])
def test_one_who_often_lapses_among_many_who_never_do_is_found_and_does_not_run_away(lapse):
    """Half of the lapses are errors, and there is a floor of other errors."""
    people, choices, floor = 100, 400, 0.05
    errors = choices * (floor + np.append(lapse, np.zeros(people - 1)) * (0.5 - floor))

    def probe(z, u):
        lapses = expit(z)
        chance = floor + lapses * (0.5 - floor)
        slope = (errors / chance - (choices - errors) / (1 - chance)) * (0.5 - floor) * lapses * (1 - lapses)
        return Scores((errors * np.log(chance) + (choices - errors) * np.log1p(-chance))[:, 0], slope, u)

    one, everyone = np.ones((1, 1)), np.ones((1, people))
    prior = Hierarchy(
        np.array([1.5]), np.array([-3.0]), np.array([1.5**-2]), everyone, one, one[None], everyone, one[:, :0]
    )
    [found] = approximate(prior, probe).location
    assert expit(found[0]) == pytest.approx(lapse, abs=0.12)
    assert logit(1e-6) < found[1:].min() <= found[1:].max() < logit(0.01)


def test_a_flat_likelihood_sends_its_participant_back_whatever_its_site_said_before():
    z, population = np.array([[5.0]]), Sites(np.array([[[0.25]]]), np.array([[-5 * 0.25]]))
    stale = Sites(np.zeros((1, 1, 1)), np.array([[30.0]]))
    site = match_participants(stale, population, z, np.ones((1, 1, 1)), corners((1, 1), 0)[0], np.zeros((2, 1, 1)))
    assert (site.pull + population.pull).item() / (site.curvature + population.curvature).item() == pytest.approx(4)


def test_items_with_a_tiny_spread_keep_their_true_pull_when_it_is_learnt_from_draws():
    """Their mean draws are mostly noise, which over a squared spread would be a pull of hundreds."""
    rng, items, people, draws = np.random.default_rng(0), 200, 5, 50
    pull, curvature, spread = rng.normal(0, 10, items), 100, 0.002

    def probe(z, u):
        return Scores(None, -z, pull - curvature * u)

    everyone, of_people = np.ones((1, people)), np.array([[[1.0, 0]]])
    of_items = np.array([[0.0], [1]]).repeat(items, 1)
    prior = Hierarchy(np.ones(2), np.zeros(1), np.ones(1), everyone, np.ones((1, 1)), of_people, everyone, of_items)
    z, u = rng.normal(0, 0.7, (draws, 1, people)), rng.normal(pull * spread**2, spread, (draws, items))
    drawn = Draw(np.tile([1, spread], (draws, 1)), rng.normal(0, 0.3, (draws, 1)), z, u)
    np.testing.assert_allclose(refit(prior, probe, approximate(prior, probe), drawn).item_pull, pull, atol=0.2)
