"""A quick normal approximation of the posterior, from which the sampler takes its coordinates and its start."""

from typing import NamedTuple

import numpy as np

from foreplan.inference.hierarchy import Draw, Hierarchy
from foreplan.inference.reparameterisation import Reparameterisation, Trade, unit_map
from foreplan.inference.sites import Probe, Sites, corners, match_items, match_participants, regress_participants, times
from foreplan.inference.trade import measure_trade

ROUNDS = 30
TRADE_ROUNDS = (1, 4, 9, 19)
"""Those in which the items' trade against the coefficients is measured afresh."""
SETTLED = 0.1
"""The search ends early once a round moves no spread by this many of its posterior deviations."""
WIDENING = 1.3
"""Spreads are less certain than normal sites make them, by about this factor in real and simulated studies."""
LONGEST_STEP, SHORTEST_STRIDE = 0.5, 0.3
"""The most that a round moves a coefficient, and otherwise the least part of its Newton step that it takes."""
FURTHEST = 1.5
"""The most that a round moves an entry of a participant from its mean."""
ITEM_PROBES = 16
ITEM_STRIDE = 0.6
"""The part of a Newton step that items take. Those that bear on the same choices would overshoot together."""
LEAST_WIDTH, LEAST_SPREAD = 0.07, 0.03
"""The narrowest probe, and the smallest spread as a part of its prior's scale.

Along a narrower direction, what the wider ones bend passes for curvature, and drives a small spread to zero.
"""
NO_SPREAD = 1e-4
"""Stands in for the spread of an entry that has none."""


class Likelihoods(NamedTuple):
    """Normal stand-ins for the participants' and the items' likelihoods, matched where the items' effects were `u`."""

    participants: Sites
    items: Sites
    u: np.ndarray
    trade: Trade


class Normal(NamedTuple):
    """The posterior that some likelihoods give at fixed spreads. Its covariances are given the rest."""

    mean: Draw
    coefficient_precision: np.ndarray  # (P, P)
    covariance: np.ndarray  # (N, K, K)
    item_variance: np.ndarray  # (U,)


def approximate(prior: Hierarchy, probe: Probe) -> Reparameterisation:
    """In turn, match the sites to the likelihood's average slope and curvature, and update the spreads."""
    unit, means = unit_map(prior), prior.entry_means(prior.mean)
    people = Sites(np.tile(10 * np.eye(len(means)), (means.shape[1], 1, 1)), 10 * means.T)
    sites = Likelihoods(people, Sites(unit.item_pull + 10, unit.item_pull), unit.item_pull, unit.trade)
    normal = _condition(prior, sites, prior.spread_scale / 2)
    stride, last_step = 1.0, 0 * prior.mean
    for index in range(ROUNDS):
        sites, before = _match(prior, sites, normal, probe, index), normal.mean
        normal = _condition(prior, sites, before.spreads)
        for _ in range(2 if index > 1 else 0):
            normal = _within_reach(prior, _condition(prior, sites, _likeliest_spreads(prior, normal)), before)
        # Newton's steps go back and forth where the curvature changes along them, so those that turn back are cut.
        step = normal.mean.coefficients - before.coefficients
        stride = stride * 0.6 if step @ normal.coefficient_precision @ last_step < 0 else min(stride * 1.25, 1)
        taken, last_step = min(max(stride, SHORTEST_STRIDE), LONGEST_STEP / np.abs(step).max().clip(1e-9)), step
        moved = (old + taken * (new - old) for old, new in zip(before[1:], normal.mean[1:], strict=True))
        normal = normal._replace(mean=Draw(normal.mean.spreads, *moved))
        of_spreads = np.log(normal.mean.spreads / before.spreads) * _sharpness(prior, normal)
        of_coefficients = step / np.sqrt(np.diag(np.linalg.inv(normal.coefficient_precision)))
        if index > 5 and np.abs([*of_spreads, *of_coefficients / 3]).max() < SETTLED:
            break
    return _reparameterisation(prior, sites, normal)


def refit(prior: Hierarchy, probe: Probe, at: Reparameterisation, draws: Draw) -> Reparameterisation:
    """The same from draws of the posterior, which reach where a likelihood is far from normal."""
    mean = Draw(*(part.mean(0) for part in draws))
    points = draws.z + LEAST_WIDTH * np.random.default_rng(0).standard_normal(draws.z.shape)
    people = regress_participants(points, probe(points, np.broadcast_to(mean.u, draws.u.shape)).z)
    items, trade = Sites(at.item_curvature, at.item_pull), at.trade
    if len(mean.u):
        width, signs = np.hypot(draws.u.std(0), LEAST_WIDTH), corners((ITEM_PROBES, 1), len(mean.u))[1]
        found = probe(draws.z[np.arange(len(signs)) % (len(signs) // 2) % len(draws.z)], mean.u + width * signs)
        items = match_items(items, mean.u, width, signs, found.u, 2)
        trade = measure_trade(
            prior, probe, Draw(mean.spreads, *(part[-1] for part in draws[1:])), people.curvature, items.curvature
        )
    sites = Likelihoods(people, items, mean.u, trade)
    normal = _condition(prior, sites, mean.spreads)
    # Where the data say little of an item, the noise in its mean would pass for a pull. Its site is then more exact.
    told = _reliability(prior, normal)[1]
    u = told * mean.u + (1 - told) * normal.item_variance * items.pull
    return _reparameterisation(prior, sites, normal._replace(mean=mean._replace(u=u)))


def _within_reach(prior: Hierarchy, normal: Normal, before: Draw) -> Normal:
    """A wider spread lets a flat site carry its participant further, who then widens it again. Keep each one near."""
    carried = before.z + prior.entry_means(normal.mean.coefficients - before.coefficients)
    step = normal.mean.z - carried
    return normal._replace(mean=normal.mean._replace(z=carried + step / (np.abs(step).max(0) / FURTHEST).clip(1)))


def _variances(covariance: np.ndarray) -> np.ndarray:
    return np.diagonal(covariance, axis1=1, axis2=2)


def _entry_precision(prior: Hierarchy, spreads: np.ndarray) -> np.ndarray:
    return np.broadcast_to(
        prior.entry_spreads(spreads).clip(NO_SPREAD).T ** -2.0, (prior.design.shape[1], len(prior.entry))
    )


def _condition(prior: Hierarchy, sites: Likelihoods, spreads: np.ndarray) -> Normal:
    (curvature, pull), precision = sites.participants, _entry_precision(prior, spreads)
    covariance = np.linalg.inv(curvature + precision[..., None] * np.eye(precision.shape[1]))
    passed = precision[..., None] * covariance  # from a site's information on z to its information on z's mean
    information = prior.by_coefficients(passed @ curvature) + np.diag(prior.precision)
    coefficients = np.linalg.solve(
        information, prior.by_coefficient(times(passed, pull).T) + prior.precision * prior.mean
    )
    z = times(covariance, pull + precision * prior.entry_means(coefficients).T).T

    item_variance = (spreads @ prior.item_spread) ** 2
    left = 1 / (1 + sites.items.curvature * item_variance)
    width, slope = np.sqrt(item_variance * left), sites.items.pull - sites.u / (item_variance * left)
    change = ITEM_STRIDE * (width * sites.trade.stretched(sites.trade.stretch(left) ** 2, width * slope)).clip(-1, 1)
    stood_for = sites.trade.weights @ change
    mean = Draw(spreads, coefficients - stood_for, z - prior.entry_means(stood_for), sites.u + change)
    return Normal(mean, information, covariance, width**2)


def _match(prior: Hierarchy, sites: Likelihoods, normal: Normal, probe: Probe, turn: int) -> Likelihoods:
    """New sites, by regressing the gradient on points around the mean. One point serves all participants and items."""
    _, coefficients, z, u = normal.mean
    # An entry without a spread is probed as widely as its mean is uncertain.
    of_means = prior.entry @ np.diag(np.linalg.inv(normal.coefficient_precision))
    covariance = normal.covariance + np.diag(of_means * (prior.spread.sum((1, 2)) == 0) + LEAST_WIDTH**2)
    root, item_width = np.linalg.cholesky(covariance), np.sqrt(normal.item_variance + LEAST_WIDTH**2)
    signs = corners(z.shape, len(u), turn)
    points = z + (root @ signs[0]).T, u + item_width * signs[1]
    scores = probe(*points)
    precision = _entry_precision(prior, normal.mean.spreads)
    population = Sites(precision[..., None] * np.eye(len(z)), precision * prior.entry_means(coefficients).T)
    people = match_participants(sites.participants, population, z, root, signs[0], scores.z)
    items, trade = match_items(sites.items, u, item_width, signs[1], scores.u, turn), sites.trade
    if turn in TRADE_ROUNDS and len(u):
        typical = normal.mean._replace(z=points[0][0], u=points[1][0])
        trade = measure_trade(prior, probe, typical, people.curvature, items.curvature)
    slope = prior.by_coefficient(scores.z.mean(0)) - prior.precision * (coefficients - prior.mean)
    return Likelihoods(people, items._replace(pull=items.pull - slope @ trade.weights), u, trade)


def _reliability(prior: Hierarchy, normal: Normal) -> tuple[np.ndarray, np.ndarray]:
    """The part of each entry's and each item's prior variance that the data remove."""
    of_entries = 1 - _variances(normal.covariance) * _entry_precision(prior, normal.mean.spreads)
    return of_entries.T, 1 - normal.item_variance / (normal.mean.spreads @ prior.item_spread) ** 2


def _likeliest_spreads(prior: Hierarchy, normal: Normal) -> np.ndarray:
    """One fixed-point step toward the mode of the log spreads (MacKay's update, with the half-normal prior)."""
    spreads, coefficients, z, u = normal.mean
    squares = prior.by_spread((z - prior.entry_means(coefficients)) ** 2, u**2)
    half = (prior.by_spread(*_reliability(prior, normal)) - 1.5) * prior.spread_scale**2 / 2
    variance = np.sqrt(half**2 + squares * prior.spread_scale**2) - half
    return np.sqrt(variance).clip(spreads / 1.5, spreads * 1.5).clip(LEAST_SPREAD * prior.spread_scale)


def _sharpness(prior: Hierarchy, normal: Normal) -> np.ndarray:
    """Each spread, in units of its own posterior deviation."""
    return np.sqrt(2 + 2 * prior.by_spread(*(part**2 for part in _reliability(prior, normal))))


def _reparameterisation(prior: Hierarchy, sites: Likelihoods, normal: Normal) -> Reparameterisation:
    spreads, coefficients, _, u = normal.mean
    precision, means = _entry_precision(prior, spreads).T, prior.entry_means(coefficients)
    # From the sites, since under a small spread the noise in a mean of draws would pass for a strong pull.
    z = times(normal.covariance, sites.participants.pull + (precision * means).T).T
    variance = _variances(normal.covariance).T
    curvature, pull = (1 / variance - precision).clip(0), z / variance - precision * means
    width = np.sqrt(variance).T
    correlation = normal.covariance / width[:, None] / width[..., None]
    level, unit = _sharpness(prior, normal), unit_map(prior)
    scale, count = (
        np.sqrt(prior.precision + prior.by_coefficient(curvature / (1 + curvature / precision), 2)),
        len(level),
    )
    mix = np.diag(np.concatenate([WIDENING / -np.expm1(-level), scale]))
    mix[count:, count:] = scale[:, None] * np.linalg.cholesky(np.linalg.inv(normal.coefficient_precision))
    return unit._replace(
        centre=np.concatenate([level + np.log(-np.expm1(-level)), np.zeros(len(scale))]),
        mix=mix,
        spread_unit=spreads / level,
        coefficients=coefficients,
        means=means,
        curvature=curvature,
        pull=pull,
        location=z,
        follow=np.moveaxis((correlation - np.eye(len(means))) / width[:, None], 0, -1),
        root=np.moveaxis(np.linalg.cholesky(correlation), 0, -1),
        item_curvature=sites.items.curvature,
        item_pull=u / normal.item_variance,
        item_location=u,
        trade=sites.trade,
        freed=0 * unit.freed,
    )
