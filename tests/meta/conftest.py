"""Slow, literal versions of the model's equations, to test against."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.special import log_ndtr


def _expected_max(means, sds):
    """E[max] = low + ∫ (1 − F) from low, on pieces cut at every half deviation of every action."""
    means, sds = np.broadcast_arrays(np.asarray(means, float), np.asarray(sds, float))
    (means, sds), repeats = np.unique([means, sds], axis=1, return_counts=True)
    low = (means - 10 * sds).max()
    cuts = np.unique(np.maximum(means[:, None] + sds[:, None] * np.arange(-10, 10.5, 0.5), low))
    nodes, weights = np.polynomial.legendre.leggauss(16)
    total, spread = low, sds > 0
    for left, right in pairwise(cuts):
        x = left + (right - left) * (nodes[:, None] + 1) / 2
        log_cdf = log_ndtr((x - means[spread]) / sds[spread]) @ repeats[spread]
        total -= (right - left) / 2 * weights @ np.expm1(log_cdf)
    return total


def _posterior(sample_mean, samples, prior_mean=0, prior_sd=1, noise_sd=1, past_mean=0, past_count=0, past_sd=1):
    precision = 1 / prior_sd**2 + past_count / past_sd**2 + samples / noise_sd**2
    total = prior_mean / prior_sd**2 + past_count * past_mean / past_sd**2 + samples * sample_mean / noise_sd**2
    return np.broadcast_arrays(total / precision, precision**-0.5)


@pytest.fixture(scope="session")
def literal_max():
    return _expected_max


@pytest.fixture(scope="session")
def literal_posterior():
    return _posterior


@pytest.fixture(scope="session")
def random_model():
    """Draws myopic values and a full set of parameters, with deviations up to `decades` powers of ten from 1."""

    def draw(seed, actions, decades=0.5):
        rng = np.random.default_rng(seed)
        model = {name: 10 ** rng.uniform(-decades, decades, actions) for name in ("prior_sd", "noise_sd", "past_sd")}
        model |= {name: rng.normal(size=actions) for name in ("prior_mean", "past_mean")}
        return rng.normal(0, 1.5, actions), model | {"past_count": rng.poisson(1, actions)}

    return draw
