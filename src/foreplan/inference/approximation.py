"""A quick normal approximation of the posterior, from which the sampler takes its coordinates and its start."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from foreplan.inference.coordinates import Chart, Hierarchy

Scores = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""The log likelihood's gradient in z and u, at each of several points: (point, K, N) and (point, U)."""

ROUNDS = 30
SETTLED = 0.1
"""The search ends early once a round moves no spread by this many of its posterior deviations."""
WIDENING = 1.3
"""Spreads are less certain than normal sites make them, by about this factor in real and simulated studies."""


class Sites(NamedTuple):
    """Each participant's and block's likelihood as exp(pull . x - x . curvature . x / 2)."""

    curvature: np.ndarray  # (N, K, K)
    pull: np.ndarray  # (N, K)
    block_curvature: np.ndarray  # (U,)
    block_pull: np.ndarray  # (U,)


class Normal(NamedTuple):
    """The posterior that some sites give at fixed spreads."""

    spreads: np.ndarray  # (S,)
    coefficients: np.ndarray  # (P,)
    coefficient_precision: np.ndarray  # (P, P)
    z: np.ndarray  # (N, K)
    covariance: np.ndarray  # (N, K, K)
    u: np.ndarray  # (U,)
    u_variance: np.ndarray  # (U,)


def approximate(prior: Hierarchy, scores: Scores) -> Chart:
    """In turn, match the sites to the likelihood's average slope and curvature, and update the spreads."""
    entries, people, blocks = len(prior.entry), prior.design.shape[1], prior.trade.shape[1]
    curvature = np.tile(10 * np.eye(entries), (people, 1, 1))
    sites = Sites(curvature, 10 * prior.entry_means(prior.mean).T, np.full(blocks, 10.0), np.zeros(blocks))
    normal = _condition(prior, sites, prior.spread_scale / 2)
    for index in range(ROUNDS):
        sites, before = _match(sites, normal, scores), normal.spreads
        normal = _condition(prior, sites, before)
        for _ in range(2 if index > 1 else 0):
            normal = _condition(prior, sites, _likeliest_spreads(prior, normal))
        if index > 5 and (np.abs(np.log(normal.spreads / before)) * _sharpness(prior, normal)).max() < SETTLED:
            break
    return _chart(prior, sites, normal)


def unit_chart(prior: Hierarchy) -> Chart:
    """The chart in which, at the population's origin, a position's parts are z less its prior mean, and u."""
    (entries, coefficients), people = prior.entry.shape, prior.design.shape[1]
    spreads, blocks, nothing = len(prior.spread_scale), prior.trade.shape[1], np.zeros((entries, people))
    size = spreads + coefficients + nothing.size + blocks
    return Chart(
        centre=np.zeros(spreads + coefficients),
        mix=np.eye(spreads + coefficients),
        spread_unit=np.full(spreads, 1 / np.log(2)),
        coefficients=prior.mean,
        means=nothing,
        curvature=nothing,
        pull=nothing,
        location=nothing,
        follow=np.zeros((entries, entries, people)),
        root=np.tile(np.eye(entries)[..., None], people),
        block_curvature=np.zeros(blocks),
        block_pull=np.zeros(blocks),
        offset=np.zeros(size),
        scale=np.ones(size),
        trading=np.zeros(()),
    )


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("nij,nj->ni", matrices, vectors)


def _variances(covariance: np.ndarray) -> np.ndarray:
    return np.diagonal(covariance, axis1=1, axis2=2)


def _entry_precision(prior: Hierarchy, spreads: np.ndarray) -> np.ndarray:
    return np.broadcast_to(prior.entry_spreads(spreads).T ** -2.0, (prior.design.shape[1], len(prior.entry)))


def _condition(prior: Hierarchy, sites: Sites, spreads: np.ndarray) -> Normal:
    own, entry = _entry_precision(prior, spreads), prior.entry.argmax(0)
    covariance = np.linalg.inv(sites.curvature + own[..., None] * np.eye(own.shape[1]))
    passed = own[..., None] * covariance  # from a site's information on z to its information on z's mean
    information = (passed @ sites.curvature)[:, entry[:, None], entry]
    precision = np.einsum("pn,npq,qn->pq", prior.design, information, prior.design) + np.diag(prior.precision)
    pull = prior.by_coefficient(_times(passed, sites.pull).T) + prior.precision * prior.mean
    coefficients = np.linalg.solve(precision, pull)
    z = _times(covariance, sites.pull + own * prior.entry_means(coefficients).T)
    u_variance = 1 / (sites.block_curvature + spreads[-1] ** -2.0)
    weighted = prior.traded.T * u_variance  # the coefficients take all of what the intercepts could stand for
    pull = sites.block_pull - prior.traded @ np.linalg.solve(weighted @ prior.traded, weighted @ sites.block_pull)
    return Normal(spreads, coefficients, precision, z, covariance, pull * u_variance, u_variance)


def _corners(factors: int) -> np.ndarray:
    """Rows of +1 and -1 with orthogonal columns, and their mirror images: points with a standard normal's variance."""
    hadamard: np.ndarray = np.ones((1, 1))
    while len(hadamard) < factors:
        hadamard = np.kron(hadamard, [[1, 1], [1, -1]])
    return np.concatenate([hadamard, -hadamard])[:, :factors]


def _match(sites: Sites, normal: Normal, scores: Scores) -> Sites:
    """New sites, by regressing the gradient on points around the mean. One point serves all participants and blocks."""
    root, u_root = np.linalg.cholesky(normal.covariance), np.sqrt(normal.u_variance) * (-1) ** np.arange(len(normal.u))
    corners = _corners(root.shape[1] + bool(len(normal.u)))
    own, side = corners[:, : root.shape[1]], corners[:, -1]
    z_score, u_score = scores(normal.z.T + (root @ own.T).T, normal.u + side[:, None] * u_root)

    scaled = root.mT @ z_score.T @ own / -len(corners)
    values, vectors = np.linalg.eigh((scaled + scaled.mT) / 2)
    axes = np.linalg.solve(root.mT, vectors)
    curvature = _blend(sites.curvature, (axes * values.clip(0)[:, None]) @ axes.mT)
    block_curvature = _blend(sites.block_curvature, (side @ u_score / u_root / -len(corners)).clip(0))

    # A Newton step from far away can overshoot, so a site that asks for a long one is stiffened for this round.
    slope, block_slope = z_score.mean(0).T, u_score.mean(0)
    reach = np.abs(_times(normal.covariance, slope - sites.pull + _times(sites.curvature, normal.z))).max(1)
    curvature += (reach - 1).clip(0)[:, None, None] * np.linalg.inv(normal.covariance)
    reach = np.abs(normal.u_variance * (block_slope - sites.block_pull + sites.block_curvature * normal.u))
    block_curvature += (reach - 1).clip(0) / normal.u_variance
    return Sites(
        curvature, slope + _times(curvature, normal.z), block_curvature, block_slope + block_curvature * normal.u
    )


def _blend(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    return 0.4 * old + 0.6 * new


def _per_spread(prior: Hierarchy, of_entries: np.ndarray, of_blocks: np.ndarray) -> np.ndarray:
    sums = np.einsum("kgs,gk->s", prior.spread, prior.member @ of_entries)
    sums[-1] += of_blocks.sum()
    return sums


def _reliability(prior: Hierarchy, normal: Normal) -> tuple[np.ndarray, np.ndarray]:
    """The part of each entry's and each intercept's prior variance that the data remove."""
    own = _entry_precision(prior, normal.spreads)
    return 1 - _variances(normal.covariance) * own, 1 - normal.u_variance / normal.spreads[-1] ** 2


def _likeliest_spreads(prior: Hierarchy, normal: Normal) -> np.ndarray:
    """One fixed-point step toward the mode of the log spreads (MacKay's update, with the half-normal prior)."""
    squares = _per_spread(prior, (normal.z - prior.entry_means(normal.coefficients).T) ** 2, normal.u**2)
    half = (_per_spread(prior, *_reliability(prior, normal)) - 1.5) * prior.spread_scale**2 / 2
    variance = np.sqrt(half**2 + squares * prior.spread_scale**2) - half
    return np.sqrt(variance).clip(normal.spreads / 1.5, normal.spreads * 1.5)


def _sharpness(prior: Hierarchy, normal: Normal) -> np.ndarray:
    """Each spread, in units of its own posterior deviation."""
    return np.sqrt(2 + 2 * _per_spread(prior, *(part**2 for part in _reliability(prior, normal))))


def _chart(prior: Hierarchy, sites: Sites, normal: Normal) -> Chart:
    own, means = _entry_precision(prior, normal.spreads), prior.entry_means(normal.coefficients)
    variance = _variances(normal.covariance)
    curvature, pull = (1 / variance - own).clip(0).T, (normal.z / variance - own * means.T).T
    width = np.sqrt(variance)
    correlation = normal.covariance / width[:, None] / width[..., None]
    level = _sharpness(prior, normal)
    scale = np.sqrt(prior.precision + prior.by_coefficient(curvature / (1 + curvature / own.T), 2))
    count = len(level)
    mix = np.diag(np.concatenate([1 / -np.expm1(-level), scale]))
    mix[count:, count:] = scale[:, None] * np.linalg.cholesky(np.linalg.inv(normal.coefficient_precision))
    return unit_chart(prior)._replace(
        centre=np.concatenate([level + np.log(-np.expm1(-level)), np.zeros(len(scale))]),
        mix=mix * np.where(np.arange(len(mix)) < count, WIDENING, 1),
        spread_unit=normal.spreads / level,
        coefficients=normal.coefficients,
        means=means,
        curvature=curvature,
        pull=pull,
        location=normal.z.T,
        follow=np.moveaxis((correlation - np.eye(len(means))) / width[:, None], 0, -1),
        root=np.moveaxis(np.linalg.cholesky(correlation), 0, -1),
        block_curvature=sites.block_curvature,
        block_pull=sites.block_pull,
        trading=np.ones(()),
    )
