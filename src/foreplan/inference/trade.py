"""How far the items' effects can stand in for the coefficients, measured on the likelihood by finite differences."""

import numpy as np

from foreplan.inference.hierarchy import Draw, Hierarchy
from foreplan.inference.reparameterisation import Trade
from foreplan.inference.sites import Probe

NUDGE = 0.3
"""In posterior deviations, given all else."""
TRUSTED = (0.5, 2.0)
"""The curvature at one point is kept within these factors of the average one."""


def measure_trade(prior: Hierarchy, probe: Probe, at: Draw, curvature: np.ndarray, item_curvature: np.ndarray) -> Trade:
    """`at` is a typical point, and the curvatures are those of the sites."""

    def bends(coefficients: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Minus the second derivatives along some directions (rows), toward the coefficients and toward u."""
        shifts = np.array([0 * at.z, *map(prior.entry_means, coefficients)]), np.vstack([0 * at.u, u])
        _, of_z, of_u = probe(at.z + NUDGE * shifts[0], at.u + NUDGE * shifts[1])
        of_coefficients = np.array([prior.by_coefficient(of_z[0] - moved) for moved in of_z[1:]])
        return of_coefficients / NUDGE + coefficients * prior.precision, (of_u[0] - of_u[1:]) / NUDGE

    axes = np.linalg.inv(np.linalg.cholesky(prior.by_coefficients(curvature) + np.diag(prior.precision)))
    among, toward_items = bends(axes, np.zeros((len(axes), len(at.u))))
    values, vectors = _spectrum(among @ axes.T)
    weights = axes.T @ (vectors / values.clip(*TRUSTED)) @ vectors.T @ toward_items

    # Along the directions that trade, measure what curvature remains once the coefficients give way.
    left = 1 / (1 + item_curvature * (at.spreads @ prior.item_spread) ** 2)
    width = at.spreads @ prior.item_spread * np.sqrt(left)
    basis = np.linalg.svd((toward_items * width).T, full_matrices=False)[0]
    moves = basis.T * width
    of_coefficients, of_items = bends(-moves @ weights.T, moves)
    values, vectors = _spectrum((of_items - of_coefficients @ weights) @ moves.T)
    remaining, vectors = np.linalg.eigh((vectors * values.clip(0)) @ vectors.T + (basis.T * left) @ basis)
    directions = basis @ vectors
    share = ((1 - remaining) / ((1 - left) @ directions**2).clip(1e-9)).clip(0, 1)
    missing = (0, len(axes) - len(share))
    return Trade(weights, np.pad(directions, ((0, 0), missing)), np.pad(share, missing))


def _spectrum(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.linalg.eigh((matrix + matrix.T) / 2)
