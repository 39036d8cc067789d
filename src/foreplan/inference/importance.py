"""Each participant's posterior in a known population, from the likelihood's values alone.

Fisher scoring on differences finds a normal approximation, and adaptive multiple importance sampling (Cornuet and
colleagues, 2012) corrects it. Arrays have the axes (participant, point, entry).
"""

from collections.abc import Callable, Iterable
from functools import reduce
from math import ceil, lgamma
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

Terms = Callable[[np.ndarray], Iterable[np.ndarray]]
"""From z to each point's log likelihoods, with the axes (participant, block)."""

ROUNDS, SETTLED, DIFFERENCE, LONGEST_STEP = 12, 0.1, 0.01, 1.5
STAGES = (1 / 16, 1 / 16, 1 / 8, 1 / 4, 1 / 2)
"""The draws from which the proposal is adapted in turn, as parts of those that are kept."""
WIDER, DEGREES = 1.05, 16
"""Along each of its axes, a proposal is a t distribution, so much wider than the posterior seems.

A likelihood that is flat to one side, as that of a lapse is, leaves the prior's tail there.
"""
INERTIA, COVARIANCE_INERTIA = 6, 4
"""A proposal counts as so many effective draws against those that move it, and as so many per entry in its shape."""


class Weighted(NamedTuple):
    """Draws, their weights, and each participant's log marginal likelihood."""

    z: np.ndarray
    weights: np.ndarray
    log_marginal: np.ndarray

    @property
    def ess(self) -> np.ndarray:
        return 1 / (self.weights**2).sum(1)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return np.einsum("nd,nd...->n...", self.weights, values)

    def resampled(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """So many draws of equal weight, picked systematically."""
        marks = (np.arange(count) + rng.random()) / count
        picks = [np.searchsorted(edges[:-1], marks) for edges in self.weights.cumsum(1)]
        return np.take_along_axis(self.z, np.array(picks)[..., None], 1)


class _Proposal(NamedTuple):
    centre: np.ndarray
    axes: np.ndarray
    widths: np.ndarray

    @classmethod
    def like(cls, mean: np.ndarray, covariance: np.ndarray) -> "_Proposal":
        variances, axes = np.linalg.eigh(covariance)
        return cls(*(part.astype(np.float32) for part in (mean[:, None], axes, WIDER * np.sqrt(variances[:, None]))))

    def sample(self, pairs: int, rng: np.random.Generator) -> np.ndarray:
        noise = rng.standard_t(DEGREES, (len(self.axes), pairs, self.axes.shape[1])).astype(np.float32)
        steps = (noise * self.widths) @ self.axes.mT
        return self.centre + np.concatenate([steps, -steps], 1)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """Less that of a standard normal at its centre."""
        squares = np.square((points - self.centre) @ (self.axes / self.widths))
        height = lgamma((DEGREES + 1) / 2) - lgamma(DEGREES / 2) - np.log(DEGREES / 2) / 2 - np.log(self.widths)
        return height.sum(-1) - (DEGREES + 1) / 2 * np.einsum("ndk->nd", np.log1p(squares / DEGREES))


def _mode(terms: Terms, people: int, entries: int) -> tuple[np.ndarray, np.ndarray]:
    """Under a standard normal prior. The blocks' gradients also give the curvature; a step that fails is halved."""
    at, step, height = np.zeros((people, entries)), np.zeros((people, entries)), np.full(people, -np.inf)
    covariance, nudges = np.tile(np.eye(entries), (people, 1, 1)), DIFFERENCE * np.eye(entries + 1)[:, 1:]
    for _ in range(ROUNDS):
        trial = at + step
        base, *nudged = terms(trial[:, None] + nudges)
        gradients = (np.stack(nudged, 1, dtype=float) - base[:, None]) / DIFFERENCE
        better = (found := base.sum(1) - (trial**2).sum(1) / 2) > height
        at[better], height[better], step = trial[better], found[better], step / 2
        centred = gradients - gradients.mean(2, keepdims=True)
        covariance[better] = np.linalg.inv(centred @ centred.mT + np.eye(entries))[better]
        newton = np.einsum("nij,nj->ni", covariance, gradients.sum(2) - at)
        step[better] = (newton / (np.abs(newton).max(1, keepdims=True) / LONGEST_STEP).clip(1))[better]
        if np.quantile(np.einsum("ni,nij,nj->n", step, np.linalg.inv(covariance), step), 0.9) < SETTLED**2 * entries:
            break
    return at + step, covariance


def importance_sample(
    terms: Terms, mean: np.ndarray, covariance: np.ndarray, draws: int, rng: np.random.Generator
) -> Weighted:
    """For a normal prior, (N, K) and (N, K, K)."""
    (people, entries), root = mean.shape, np.linalg.cholesky(covariance)

    def placed(scores: np.ndarray) -> np.ndarray:
        return mean[:, None].astype(np.float32) + scores @ root.mT.astype(np.float32)

    centre, spread = _mode(lambda scores: terms(placed(scores)), people, entries)

    def drawn(proposal: _Proposal, count: float) -> tuple[np.ndarray, np.ndarray]:
        """Points, and the log of likelihood times prior at each."""
        new = proposal.sample(ceil(count / 2), rng)
        return new, np.stack([each.sum(1) for each in terms(placed(new))], 1) - np.einsum("ndk,ndk->nd", new, new) / 2

    scores, (log_joint, log_mixture) = np.zeros((people, 0, entries), np.float32), np.zeros((2, people, 0))
    proposals: list[tuple[float, _Proposal]] = []
    for share in STAGES:
        proposals.append((share, proposal := _Proposal.like(centre, spread)))
        new, found = drawn(proposal, share * draws)
        # Every draw is weighted as if it came from the mixture of all proposals so far.
        of_old = np.logaddexp(log_mixture, np.log(share) + proposal.log_density(scores))
        of_new = reduce(np.logaddexp, (np.log(part) + each.log_density(new) for part, each in proposals))
        scores, log_joint, log_mixture = (
            np.hstack([scores, new]),
            np.hstack([log_joint, found]),
            np.hstack([of_old, of_new]),
        )
        so_far = _weighted(scores, log_joint - log_mixture)
        average, effective = so_far.mean(scores), so_far.ess[:, None]
        deviations = (scores - average[:, None].astype(np.float32)) * np.sqrt(so_far.weights, dtype=np.float32)[
            ..., None
        ]
        centre = centre + effective / (effective + INERTIA) * (average - centre)
        trust = effective / (effective + COVARIANCE_INERTIA * entries)
        spread = spread + trust[..., None] * (deviations.mT @ deviations - spread)
    # Draws that shaped a proposal seem too likely under it, which biases the marginal likelihood. So take new ones.
    scores, log_joint = drawn(proposal := _Proposal.like(centre, spread), draws)
    return _weighted(placed(scores), log_joint - proposal.log_density(scores))


def _weighted(z: np.ndarray, log_ratios: np.ndarray) -> Weighted:
    log_ratios = np.nan_to_num(log_ratios, nan=-np.inf)
    return Weighted(z, softmax(log_ratios, 1), logsumexp(log_ratios, 1) - np.log(log_ratios.shape[1]))
