"""A change of variables under which the posterior is close to a standard normal.

A normal approximation of each likelihood says where a quantity would lie, and how widely, given the level above it.
The sampler moves in standard scores from there: spreads first, coefficients given those, then participants and blocks.
That is the centred form where data are rich and the non-centred form where they are poor, entry by entry and person by
person. The map is one-to-one and its Jacobian is included, so a poor approximation costs time and never accuracy.
"""

from typing import Any, NamedTuple

import numpy as np

from foreplan.agents.arrays import Array
from foreplan.model.population import Population, block_means, intercept_weight

BLOCK_BOUND = 0.5
"""A column trades off against the block intercepts if distinct blocks account for this much of it."""


class Hierarchy(NamedTuple):
    """The prior as arrays. Sizes: S spreads, P coefficients, K entries, N participants, G populations, U intercepts.

    Intercepts that follow a column of the design can stand in for that column's coefficients. `trade` turns intercepts
    into the coefficients that they stand for, and `traded` is an orthonormal basis of those directions.
    """

    spread_scale: Array  # (S,)
    mean: Array  # (P,)
    precision: Array  # (P,)
    design: Array  # (P, N)
    entry: Array  # (K, P), ones and zeros
    spread: Array  # (K, G, S), ones and zeros
    member: Array  # (G, N), ones and zeros
    trade: Array  # (P, U)
    traded: Array  # (U, any)

    def entry_means(self, coefficients: Array) -> Array:
        return (self.entry * coefficients) @ self.design

    def entry_spreads(self, spreads: Array) -> Array:
        by_population = self.spread @ spreads
        return by_population if len(self.member) == 1 else by_population @ self.member

    def by_coefficient(self, weights: Array, power: int = 1) -> Array:
        """Sum an array (K, N) over participants for each coefficient, weighted by a power of its column."""
        return ((weights @ (self.design**power).T) * self.entry).sum(0)


class Chart(NamedTuple):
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
    block_curvature: Array  # (U,)
    block_pull: Array  # (U,)
    offset: Array  # (S + P + K N + U,): with `scale`, a correction to every coordinate that is learnt from draws
    scale: Array
    trading: Array  # 1 to hold coefficients plus what the intercepts stand for, 0 to hold the coefficients


class Draw(NamedTuple):
    """The model's unknowns; leading axes may hold many draws."""

    spreads: Array  # (S,)
    coefficients: Array  # (P,)
    z: Array  # (K, N)
    u: Array  # (U,)


def hierarchy_of(population: Population) -> Hierarchy:
    coefficients = population.coefficients
    populations, member = np.unique(population.spread_of, axis=1, return_inverse=True)
    trade, traded = _trade(population)
    return Hierarchy(
        spread_scale=np.array([spread.scale for spread in population.spreads], float),
        mean=np.array([coefficient.prior.mean for coefficient in coefficients], float),
        precision=np.array([coefficient.prior.mean_sd**-2.0 for coefficient in coefficients]),
        design=population.design,
        entry=np.eye(len(population.entries))[:, [coefficient.entry for coefficient in coefficients]],
        spread=np.eye(len(population.spreads))[populations],
        member=np.eye(populations.shape[1])[:, member.ravel()],
        trade=trade,
        traded=traded,
    )


def _trade(population: Population) -> tuple[np.ndarray, np.ndarray]:
    trade = np.zeros((len(population.coefficients), population.intercepts))
    if population.block_of is None:
        return trade, np.zeros((0, 0))
    columns: dict[tuple, np.ndarray] = {}
    users = []
    for index, coefficient in enumerate(population.coefficients):
        entry = population.entries[coefficient.entry]
        if weight := intercept_weight(population.agent, entry.parameter):
            between = population.regression.columns(coefficient.term)[:, coefficient.column]
            means, share = block_means(population.block_of, population.block_column(entry) * between)
            if share > BLOCK_BOUND:
                key = (entry.term, entry.column, coefficient.term, coefficient.column)
                columns[key] = means
                users.append((index, weight, list(columns).index(key)))
    basis = np.array(list(columns.values())).T
    projection = np.linalg.pinv(basis)
    for index, weight, column in users:
        trade[index] = weight * projection[column]
    return trade, np.linalg.svd(basis, full_matrices=False)[0][:, : np.linalg.matrix_rank(basis)]


def split(chart: Chart, position: Array) -> tuple[Array, Array, Array]:
    """The population's (..., S + P), the participants' (..., K, N) and the blocks' (..., U) parts of a position."""
    top, end = len(chart.centre), len(chart.centre) + chart.pull.size
    return (
        position[..., :top],
        position[..., top:end].reshape(*position.shape[:-1], *chart.pull.shape),
        position[..., end:],
    )


def _widths(prior: Hierarchy, chart: Chart, spreads: Array) -> tuple[Array, Array, Array]:
    """Each entry's spread, the part of its variance that the data leave, and each coefficient's precision."""
    sd = prior.entry_spreads(spreads)
    left = 1 / (1 + chart.curvature * sd**2)
    return sd, left, prior.precision + prior.by_coefficient(chart.curvature * left, 2)


def _block_widths(chart: Chart, sd: Array) -> tuple[Array, Array]:
    """The part of each intercept's variance that the data leave, and the stretch of the traded directions.

    The data do not see those directions, so they get back the prior's width.
    """
    left = 1 / (1 + chart.block_curvature * sd**2)
    return left, left.mean() ** -0.5


def place(xp: Any, prior: Hierarchy, chart: Chart, position: Array) -> tuple[Draw, Array, Array]:
    """The unknowns at a position, and the log of prior times Jacobian: for each participant, and for the rest."""
    top, own, blocks = split(chart, chart.offset + chart.scale * position)
    raw, count = chart.centre + chart.mix @ top, len(prior.spread_scale)
    softplus = xp.logaddexp(0.0, raw[:count])
    spreads = chart.spread_unit * softplus
    rest = (raw[:count] - softplus - (spreads / prior.spread_scale) ** 2 / 2).sum()

    sd, left, precision = _widths(prior, chart, spreads)
    pull = prior.by_coefficient((chart.pull - chart.curvature * chart.means) * left)
    pull = pull + prior.precision * (prior.mean - chart.coefficients)
    coefficients = chart.coefficients + pull / precision + raw[count:] / xp.sqrt(precision)

    means = prior.entry_means(coefficients)
    expected = (chart.pull - chart.curvature * means) * sd * left
    shift = means + sd * expected - chart.location
    score = expected + xp.sqrt(left) * (chart.follow * shift + chart.root * own).sum(1)
    z = means + sd * score

    u = blocks
    if len(blocks):
        u, density = _place_blocks(xp, prior, chart, spreads[-1], blocks)
        stood_for = chart.trading * (prior.trade @ u)
        coefficients, z, rest = coefficients - stood_for, z - prior.entry_means(stood_for), rest + density
    rest = rest - (xp.log(precision) + prior.precision * (coefficients - prior.mean) ** 2).sum() / 2
    return Draw(spreads, coefficients, z, u), (xp.log(left) - score**2).sum(0) / 2, rest


def _place_blocks(xp: Any, prior: Hierarchy, chart: Chart, sd: Array, blocks: Array) -> tuple[Array, Array]:
    left, stretch = _block_widths(chart, sd)
    expected, deviation = chart.block_pull * sd * left, xp.sqrt(left) * blocks
    score = expected + deviation + prior.traded @ (((stretch - 1) * deviation - expected) @ prior.traded)
    return sd * score, (xp.log(left) - score**2).sum() / 2 + prior.traded.shape[1] * xp.log(stretch)


def move_intercepts(prior: Hierarchy, chart: Chart, position: Array, draw: Draw, change: Array) -> np.ndarray:
    """The position at which the intercepts differ from `draw`'s by `change`, and all other unknowns are the same."""
    step = np.zeros(len(position))
    top, own, blocks = split(chart, step)
    left, stretch = _block_widths(chart, draw.spreads[-1])
    blocks += (change - (1 - 1 / stretch) * prior.traded @ (change @ prior.traded)) / draw.spreads[-1] / np.sqrt(left)
    sd, left, precision = _widths(prior, chart, draw.spreads)
    stood_for = chart.trading * (prior.trade @ change)
    top += np.linalg.solve(chart.mix, np.concatenate([0 * draw.spreads, stood_for * np.sqrt(precision)]))
    gap = (draw.z - place(np, prior, chart, position + step / chart.scale)[0].z) / (sd * np.sqrt(left))
    own += np.linalg.solve(np.moveaxis(chart.root, -1, 0), gap.T[..., None])[..., 0].T
    return position + step / chart.scale
