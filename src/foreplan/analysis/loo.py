"""Leave-one-out prediction by Pareto-smoothed importance sampling (Vehtari and colleagues, 2024), for many blocks.

Smoothing changes only the largest importance ratios, so those and the sum of the others are all that must be kept as
draws come in. That bounds memory, and fitting all tails at once is ten times quicker than ArviZ's loop over them.
"""

from math import sqrt

import numpy as np

RELIABLE_K = 0.7
"""The Pareto shape above which a block's estimate is unreliable."""
CHUNK = 500
"""Blocks that are worked on together."""


class Ratios:
    """The log importance ratios (minus the log likelihoods) of some blocks, over `draws` draws."""

    def __init__(self, blocks: int, draws: int) -> None:
        self.draws, self.tail = draws, int(min(draws / 5, 3 * sqrt(draws)))
        self.chunks = [slice(start, start + CHUNK) for start in range(0, blocks, CHUNK)]
        self.log_rest = np.full(blocks, -np.inf)
        self.largest = [np.zeros((len(self.log_rest[chunk]), 0), np.float32) for chunk in self.chunks]

    def add(self, *log_likelihoods: np.ndarray) -> None:
        """Take in some draws, in arrays with the axes (draw, block)."""
        for index, chunk in enumerate(self.chunks):
            ratios = np.hstack([self.largest[index], *(-part[:, chunk].T for part in log_likelihoods)])
            if (surplus := ratios.shape[1] - self.tail - 1) > 0:
                ratios.partition(surplus, axis=1)
                rest, ratios = ratios[:, :surplus], ratios[:, surplus:].copy()
                self.log_rest[chunk] = np.logaddexp(self.log_rest[chunk], _log_sum_exp(rest))
            self.largest[index] = ratios

    def estimate(self) -> np.ndarray:
        """Two rows: each block's log predictive density, and its Pareto k."""
        return np.hstack(list(map(self._estimate, self.chunks, self.largest)))

    def _estimate(self, chunk: slice, largest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        largest = np.sort(largest).astype(float)
        (smoothed, k), cutoff, tail = _smooth(largest), largest[:, :1], largest[:, 1:]
        weighted = np.logaddexp(np.log(self.draws - self.tail), _log_sum_exp(smoothed - tail))
        return weighted - np.logaddexp(self.log_rest[chunk], _log_sum_exp(np.hstack([cutoff, smoothed]))), k


def _log_sum_exp(values: np.ndarray) -> np.ndarray:
    top = values.max(1)
    return top + np.log(np.exp(values - top[:, None]).sum(1, dtype=float))


def _smooth(largest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Replace each row after its first value by the quantiles of a generalised Pareto fit (Zhang and Stephens, 2009).

    A tail that is nearly constant, as in a block without responses, needs no smoothing and gets k = 0.
    """
    top, size = largest[:, -1:], largest.shape[1] - 1
    ratios = np.exp(largest - top)
    excess = ratios[:, 1:] - ratios[:, :1]
    quartile = excess[:, [max(int(size / 4 + 0.5) - 1, 0)]]
    points = 30 + int(sqrt(size))
    with np.errstate(all="ignore"):
        grid = 1 / excess[:, -1:] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
        shapes = np.log(1 - grid.astype(np.float32)[..., None] * excess.astype(np.float32)[:, None]).mean(
            -1, dtype=float
        )
        profile = np.nan_to_num(size * (np.log(-grid / shapes) - shapes - 1), nan=-np.inf, posinf=-np.inf)
        rate = (grid * np.exp(profile - _log_sum_exp(profile)[:, None])).sum(1, keepdims=True)
        shape = np.log1p(-rate * excess).mean(1, keepdims=True)
        k = (size * shape + 5) / (size + 10)  # drawn toward 0.5 by a prior worth ten draws
        quantiles = -shape / rate * np.expm1(-k * np.log1p(-(np.arange(size) + 0.5) / size)) / k
        smoothed = np.log(np.minimum(quantiles + ratios[:, :1], 1)) + top
    fitted = np.isfinite(smoothed).all(1, keepdims=True) & (excess[:, -1:] > 1e-4)
    k = np.where(fitted, k, np.where(excess[:, -1:] > 0.9, np.inf, 0))
    return np.where(fitted, smoothed, largest[:, 1:]), k[:, 0]
