"""A change of variables under which the posterior is close to a standard normal.

A normal approximation of each likelihood says where a quantity would lie, and how widely, given the level above it.
The sampler moves in standard scores from there: spreads first, coefficients given those, then participants and items.
That is the centred form where data are rich and the non-centred form where they are poor, entry by entry and person by
person. The map is one-to-one and its Jacobian is included, so a poor approximation costs time and never accuracy.
"""

from typing import Any, NamedTuple

import numpy as np

from foreplan.inference.hierarchy import Array, Draw, Hierarchy


class Trade(NamedTuple):
    """Items' effects can stand in for coefficients. The coefficients then move against them, and all z move along.

    That leaves the data with little to say about some directions of the items' standard scores.
    """

    weights: Array  # (P, U): from a change in u to the change in coefficients that it stands for
    directions: Array  # (U, P), orthonormal or zero
    share: Array  # (P,): the part of the items' information that is lost along each direction

    def stretch(self, left: Array) -> Array:
        """How much wider each direction is, given the part of each item's variance that the data leave."""
        return (1 - self.share * ((1 - left) @ self.directions**2)) ** -0.5

    def stretched(self, factors: Array, scores: Array) -> Array:
        return scores + self.directions @ ((factors - 1) * (scores @ self.directions))


class Reparameterisation(NamedTuple):
    """The numbers that define the map. A likelihood is approximated as exp(pull * x - curvature * x**2 / 2)."""

    centre: Array  # (S + P,)
    mix: Array  # (S + P, S + P)
    spread_unit: Array  # (S,): spreads are linear in their coordinate above this, and exponential below
    coefficients: Array  # (P,): the reference about which the approximation was made
    means: Array  # (K, N): the entries' means there
    curvature: Array  # (K, N)
    pull: Array  # (K, N)
    location: Array  # (K, N): where z lies at the reference
    follow: Array  # (K, K, N): how each entry's standard score follows a shift of the others
    root: Array  # (K, K, N): a square root of the standard scores' covariance
    item_curvature: Array  # (U,)
    item_pull: Array  # (U,)
    item_location: Array  # (U,)
    trade: Trade
    offset: Array  # (S + P + K N + U,): with `scale`, a correction to every coordinate that is learnt from draws
    scale: Array
    freed: Array  # (K, 1): a spread for the entries that have none, so that they can be probed; 0 while sampling

    def split(self, position: Array) -> tuple[Array, Array, Array]:
        """The population's (..., S + P), the participants' (..., K, N) and the items' (..., U) parts of a position."""
        top, end = len(self.centre), len(self.centre) + self.pull.size
        return (
            position[..., :top],
            position[..., top:end].reshape(*position.shape[:-1], *self.pull.shape),
            position[..., end:],
        )

    def unflatten(self, unknowns: Array) -> Draw:
        top, z, u = self.split(unknowns)
        return Draw(top[..., : len(self.spread_unit)], top[..., len(self.spread_unit) :], z, u)


def unit_map(prior: Hierarchy) -> Reparameterisation:
    """The map under which, at the population's origin, a position's parts are z less its prior mean, and u."""
    (entries, coefficients), (spreads, items) = prior.entry.shape, prior.item_spread.shape
    nothing = np.zeros((entries, prior.design.shape[1]))
    size = spreads + coefficients + nothing.size + items
    return Reparameterisation(
        centre=np.zeros(spreads + coefficients),
        mix=np.eye(spreads + coefficients),
        spread_unit=np.full(spreads, 1 / np.log(2)),
        coefficients=prior.mean,
        means=nothing,
        curvature=nothing,
        pull=nothing,
        location=nothing,
        follow=np.zeros((entries, *nothing.shape)),
        root=np.tile(np.eye(entries)[..., None], nothing.shape[1]),
        item_curvature=np.zeros(items),
        item_pull=np.zeros(items),
        item_location=np.zeros(items),
        trade=Trade(np.zeros((coefficients, items)), np.zeros((items, coefficients)), np.zeros(coefficients)),
        offset=np.zeros(size),
        scale=np.ones(size),
        freed=1 - prior.spread[:, :1].sum(-1),
    )


def _widths(prior: Hierarchy, at: Reparameterisation, spreads: Array) -> tuple[Array, Array, Array, Array]:
    """Each entry's spread and the part of its variance that the data leave; each coefficient's mean and precision."""
    sd = prior.entry_spreads(spreads)
    left = 1 / (1 + at.curvature * sd**2)
    precision = prior.precision + prior.by_coefficient(at.curvature * left, 2)
    pull = prior.by_coefficient((at.pull - at.curvature * at.means) * left) + prior.precision * (
        prior.mean - at.coefficients
    )
    return sd, left, at.coefficients + pull / precision, precision


def _expected_scores(xp: Any, at: Reparameterisation, means: Array, sd: Array, left: Array) -> Array:
    alone = (at.pull - at.curvature * means) * sd * left
    return alone + xp.sqrt(left) * (at.follow * (means + sd * alone - at.location)).sum(1)


def _item_widths(prior: Hierarchy, at: Reparameterisation, spreads: Array) -> tuple[Array, Array, Array, Array]:
    """Each item's spread, the part of its variance that the data leave, and its expected score; the trade's stretch."""
    sd = spreads @ prior.item_spread
    left = 1 / (1 + at.item_curvature * sd**2)
    return sd, left, at.item_pull * sd * left, at.trade.stretch(left)


def place(xp: Any, prior: Hierarchy, at: Reparameterisation, position: Array) -> tuple[Draw, Array, Array]:
    """The unknowns at a position, and the log of prior times Jacobian: for each participant, and for the rest."""
    top, entries, items = at.split(at.offset + at.scale * position)
    raw, count = at.centre + at.mix @ top, len(prior.spread_scale)
    softplus = xp.logaddexp(0.0, raw[:count])
    spreads = at.spread_unit * softplus
    sd, left, expected, precision = _widths(prior, at, spreads)
    coefficients = expected + raw[count:] / xp.sqrt(precision)
    jacobian = (raw[:count] - softplus).sum() - xp.log(precision).sum() / 2
    scores = _expected_scores(xp, at, prior.entry_means(coefficients), sd, left) + xp.sqrt(left) * (
        at.root * entries
    ).sum(1)
    if len(items):
        item_sd, item_left, expected, stretch = _item_widths(prior, at, spreads)
        items = expected + xp.sqrt(item_left) * at.trade.stretched(stretch, items)
        coefficients = coefficients - at.trade.weights @ (item_sd * items - at.item_location)
        jacobian = jacobian + xp.log(item_left).sum() / 2 + xp.log(stretch).sum()
    draw = prior.from_scores(spreads, coefficients, scores, items)
    each, rest = prior.log_density(spreads, coefficients, scores, items)
    return draw._replace(z=draw.z + at.freed * scores), each + xp.log(left).sum(0) / 2, rest + jacobian


def locate(prior: Hierarchy, at: Reparameterisation, draw: Draw, rng: np.random.Generator) -> np.ndarray:
    """The inverse of `place`. The score of an entry without a spread has no bearing, and is drawn afresh."""
    sd, left, expected, precision = _widths(prior, at, draw.spreads)
    scores = np.divide(draw.z - prior.entry_means(draw.coefficients), sd, rng.normal(size=draw.z.shape), where=sd > 0)
    item_sd, item_left, item_scores, stretch = _item_widths(prior, at, draw.spreads)
    items = at.trade.stretched(1 / stretch, (draw.u / item_sd - item_scores) / np.sqrt(item_left))
    coefficients = draw.coefficients + at.trade.weights @ (draw.u - at.item_location)
    entries = (scores - _expected_scores(np, at, prior.entry_means(coefficients), sd, left)) / np.sqrt(left)
    for row, weights in enumerate(at.root):  # which is lower triangular
        entries[row] = (entries[row] - (weights[:row] * entries[:row]).sum(0)) / weights[row]
    softplus = draw.spreads / at.spread_unit
    raw = np.concatenate([softplus + np.log(-np.expm1(-softplus)), (coefficients - expected) * np.sqrt(precision)])
    return (np.concatenate([np.linalg.solve(at.mix, raw - at.centre), entries.ravel(), items]) - at.offset) / at.scale
