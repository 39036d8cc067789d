"""The structure of a hierarchical model: all that the sampler knows of it besides its log likelihood.

Each participant has a vector z of independent normal entries, whose means are a regression. Items, which participants
share, have normal effects u. Spreads are half-normal and coefficients normal. The log likelihood is a sum over
participants, each of whose terms depends on that participant's z and on u.
"""

from typing import Any, NamedTuple

import numpy as np

Array = Any
"""A NumPy or JAX array."""


class Draw(NamedTuple):
    """The model's unknowns; leading axes may hold many draws."""

    spreads: Array  # (S,)
    coefficients: Array  # (P,)
    z: Array  # (K, N)
    u: Array  # (U,)


class Hierarchy(NamedTuple):
    """Sizes: S spreads, P coefficients, K entries, N participants, G classes of them with equal spreads, U items.

    An entry without a spread equals its mean.
    """

    spread_scale: Array  # (S,)
    mean: Array  # (P,)
    precision: Array  # (P,)
    design: Array  # (P, N)
    entry: Array  # (K, P), ones and zeros
    spread: Array  # (K, G, S), ones and zeros
    member: Array  # (G, N), ones and zeros
    item_spread: Array  # (S, U), ones and zeros

    def entry_means(self, coefficients: Array) -> Array:
        return self.entry @ (coefficients[:, None] * self.design)

    def entry_spreads(self, spreads: Array) -> Array:
        by_class = self.spread @ spreads
        return by_class if len(self.member) == 1 else by_class @ self.member

    def by_coefficient(self, weights: Array, power: int = 1) -> Array:
        """Sum an array (K, N) over participants for each coefficient, weighted by a power of its column."""
        return ((self.entry.T @ weights) * self.design**power).sum(1)

    def by_coefficients(self, matrices: np.ndarray) -> np.ndarray:
        """Likewise from (N, K, K) to (P, P)."""
        of_entry = self.entry.argmax(0)
        rows = [
            np.einsum("n,nq,qn->q", column, matrices[:, k, of_entry], self.design)
            for k, column in zip(of_entry, self.design, strict=True)
        ]
        return np.array(rows)

    def by_spread(self, of_entries: np.ndarray, of_items: np.ndarray) -> np.ndarray:
        """Sum arrays (K, N) and (U,) over all that has each spread."""
        return np.einsum("kgs,kg->s", self.spread, of_entries @ self.member.T) + self.item_spread @ of_items

    def from_scores(self, spreads: Array, coefficients: Array, of_entries: Array, of_items: Array) -> Draw:
        """The unknowns, from standard scores of the entries and the items."""
        z = self.entry_means(coefficients) + self.entry_spreads(spreads) * of_entries
        return Draw(spreads, coefficients, z, (spreads @ self.item_spread) * of_items)

    def log_density(
        self, spreads: Array, coefficients: Array, of_entries: Array, of_items: Array
    ) -> tuple[Array, Array]:
        """Of the arguments of `from_scores`, up to a constant: for each participant, and for the rest."""
        squares = (spreads / self.spread_scale) ** 2, self.precision * (coefficients - self.mean) ** 2, of_items**2
        return (of_entries**2).sum(0) / -2, sum(part.sum() for part in squares) / -2

    def sample(self, rng: np.random.Generator, spreads: Array = None, coefficients: Array = None) -> Draw:
        """From the prior, or new participants and items from a given population."""
        if spreads is None:
            spreads, coefficients = (
                np.abs(rng.normal(0, self.spread_scale)),
                rng.normal(self.mean, self.precision**-0.5),
            )
        shapes = (len(self.entry), self.design.shape[1]), self.item_spread.shape[1]
        return self.from_scores(spreads, coefficients, *map(rng.standard_normal, shapes))
