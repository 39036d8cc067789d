"""Participants' posteriors and marginal likelihoods, against sums over a fine grid."""

import numpy as np
import pytest
from scipy import special, stats

from foreplan.inference.individuals import Probe, independent, posteriors, weighted_draws
from foreplan.inference.target import Scores

PEOPLE = 12
MEAN, SD = np.array([[0.5], [0.0]]), np.array([[0.6], [1.0]])


def chooser(trials):
    """The likelihood of choices by a softmax with a log slope and a bias, at points (point, 2, participant)."""
    rng = np.random.default_rng(trials)
    (log_slope, bias), gain = rng.normal(MEAN, SD, (2, PEOPLE)), rng.normal(size=(trials, 1, PEOPLE))
    took = rng.random(gain.shape) < special.expit(np.exp(log_slope) * gain + bias)

    def probe(z):
        pull = np.exp(z[:, 0]) * gain
        error, terms = took - special.expit(pull + z[:, 1]), special.log_expit((2 * took - 1) * (pull + z[:, 1]))
        return Scores(terms.sum(0), np.stack([(error * pull).sum(0), error.sum(0)], 1), None)

    return Probe(probe)


@pytest.mark.parametrize("trials", [3, 30, 150])
@pytest.mark.parametrize("spreads", [(1, 1), (1, 0)], ids=["both vary", "one bias for all"])
def test_marginal_likelihoods_and_means_equal_integration(trials, spreads):
    probe, sd, scores = chooser(trials), SD * np.array(spreads)[:, None], np.linspace(-4.5, 4.5, 70)
    grid = np.reshape(np.meshgrid(scores, scores), (2, -1))
    z = (MEAN + sd * grid).T[..., None]
    joint = probe(z).log_likelihood + special.log_softmax(stats.norm.logpdf(grid).sum(0))[:, None]
    weights = special.softmax(joint, 0)[:, None]
    mean = (weights * z).sum(0)

    prior = independent(np.tile(MEAN, PEOPLE), sd)
    posterior = posteriors(probe, prior, prior.mean)
    assert (np.abs(posterior.mean - mean) < 0.25 * np.sqrt((weights * (z - mean) ** 2).sum(0)) + 0.01).all()
    marginal = special.logsumexp(weighted_draws(probe, prior, posterior).log_weights, 1)
    np.testing.assert_allclose(marginal, special.logsumexp(joint, 0), atol=0.1)
