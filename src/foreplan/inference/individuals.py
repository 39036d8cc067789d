"""Each participant's posterior, and the probability of their data, in a population that is taken as known."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax

from foreplan.inference.approximation import NO_SPREAD
from foreplan.inference.jumps import slices
from foreplan.inference.sites import Sites, corners, match_participants, times
from foreplan.inference.target import Scores

ROUNDS, SETTLED = 12, 0.1
"""The search ends early once the root mean square of a round's steps is this many posterior deviations."""
DRAWS, WIDER = 128, 1.15
"""Importance sampling takes so many, from a normal that is so much wider than the approximation."""


class Normals(NamedTuple):
    """A normal distribution for each participant."""

    mean: np.ndarray  # (K, N)
    covariance: np.ndarray  # (N, K, K)


@dataclass(frozen=True)
class Probe:
    """The likelihood as a function of several z, and its `ridges`."""

    scores: Callable[[np.ndarray], Scores]
    ridges: tuple[int, ...] = ()

    def __call__(self, z: np.ndarray) -> Scores:
        return self.scores(z)


def independent(mean: np.ndarray, sd: np.ndarray) -> Normals:
    """From arrays that broadcast to (K, N)."""
    return Normals(mean, np.broadcast_to(sd, mean.shape).T.clip(NO_SPREAD)[..., None] ** 2 * np.eye(len(mean)))


def posteriors(probe: Probe, prior: Normals, start: np.ndarray) -> Normals:
    """Normal approximations. `probe` gives the likelihood at several z (point, K, N), and `start` is a guess of z.

    If it has ridges, each normal has the mean and covariance of all the participant's modes together.
    """
    if probe.ridges:
        root = np.linalg.cholesky(prior.covariance)
        first = np.linalg.solve(root, (start - prior.mean).T[..., None])[..., 0]
        log_mass, mean, covariance = slices(probe, prior.mean, root, first, probe.ridges)
        weights = softmax(log_mass, 1)
        centre = np.einsum("nc,nck->nk", weights, mean)
        apart = mean - centre[:, None]
        covariance = np.einsum("nc,ncij->nij", weights, covariance + apart[..., None] * apart[:, :, None])
        return Normals(prior.mean + times(root, centre).T, root @ covariance @ root.mT)
    precision, signs = np.linalg.inv(prior.covariance), corners(start.shape, 0)[0]
    sites = population = Sites(precision, times(precision, prior.mean.T))
    z, covariance = start, prior.covariance / 2
    for turn in range(ROUNDS):
        root = np.linalg.cholesky(covariance)
        sites = match_participants(sites, population, z, root, signs, probe(z + (root @ signs).T).z)
        covariance = np.linalg.inv(sites.curvature + precision)
        step = times(covariance, sites.pull + population.pull).T - z
        z = z + step * (1 if turn < 2 else 0.7)
        if np.mean(np.linalg.solve(root, step.T[..., None]) ** 2) < SETTLED**2:
            break
    return Normals(z, covariance)


class Weighted(NamedTuple):
    """Draws of each participant, as standard scores in the population. The weights sum to the marginal likelihood."""

    scores: np.ndarray  # (N, K, draw)
    log_weights: np.ndarray  # (N, draw)


def weighted_draws(probe: Probe, prior: Normals, posterior: Normals) -> Weighted:
    """By importance sampling, with stratified draws and their mirror images."""
    entries, people = prior.mean.shape
    half = np.broadcast_to(ndtri((np.arange(DRAWS // 2) + 0.5) / (DRAWS // 2)), (people, entries, DRAWS // 2))
    half = np.random.default_rng(0).permuted(half, axis=-1)
    scores, root = np.concatenate([half, -half], -1), WIDER * np.linalg.cholesky(posterior.covariance)
    z, prior_root = posterior.mean.T[..., None] + root @ scores, np.linalg.cholesky(prior.covariance)
    prior_scores = np.linalg.solve(prior_root, z - prior.mean.T[..., None])
    weights = probe(z.T).log_likelihood.T + (scores**2 - prior_scores**2).sum(1) / 2
    volume = np.linalg.slogdet(root)[1] - np.linalg.slogdet(prior_root)[1]
    return Weighted(prior_scores, weights + volume[:, None] - np.log(DRAWS))
