"""Classical tests, with R's conventions. Each drops missing values, and returns nothing where it is undefined."""

from functools import cache
from itertools import permutations
from typing import Any

import numpy as np

Result = dict[str, Any]

EXACT_WILCOXON = 50
EXACT_SPEARMAN = 10
"""Below these numbers of pairs, and without ties, p is exact."""
SERIES_SPEARMAN = 1290
EDGEWORTH = (
    (0.2274, 0.2531, 0.1745),
    (-0.0758, 0.1033, 0.3932),
    (0, -0.0879, -0.0151),
    (0, 0.0072, -0.0831),
    (0, 0, 0.0131),
    (0, 0, -0.00046),
)
"""The series' coefficients, by powers of x² (rows) and of 1/n. R uses it for up to `SERIES_SPEARMAN` pairs."""
ROUNDING = 1e-20
"""A sum of squares below this share of the data's own is zero but for rounding."""


def mean_interval(values: np.ndarray) -> Result:
    """The mean with its 95% t interval."""
    from scipy.special import stdtrit

    values = values[np.isfinite(values)]
    n, mean = len(values), values.mean()
    sd = values.std(ddof=1) if n > 1 else np.nan
    se = sd / np.sqrt(n)
    margin = stdtrit(n - 1, 0.975) * se
    return {"estimate": mean, "se": se, "low": mean - margin, "high": mean + margin, "sd": sd, "n": n}


def fisher_interval(r: float, n: int, variance: float = 1.0) -> np.ndarray:
    """A correlation's 95% interval, where atanh(r) has the variance `variance` / (n − 3)."""
    from scipy.special import ndtri

    margin = ndtri(0.975) * np.sqrt(variance / (n - 3)) if n > 3 else np.nan
    return np.tanh(np.arctanh(np.clip(r, -1 + 1e-15, 1 - 1e-15)) + np.array([-margin, margin]))


def complete(*columns: np.ndarray) -> np.ndarray:
    """The rows in which nothing is missing."""
    table = np.column_stack(columns)
    return table[np.isfinite(table).all(1)]


def friedman(table: np.ndarray) -> Result | None:
    """For a table (participant, level). SciPy's own refuses two levels."""
    from scipy import stats

    table = complete(table)
    n, k = table.shape
    if n < 2 or not np.ptp(table, axis=1).any():
        return None
    ranks = stats.rankdata(table, axis=1) - (k + 1) / 2
    chi2 = (k - 1) * (ranks.sum(0) ** 2).sum() / (ranks**2).sum()
    effect = {"effect": "kendall_w", "effect_size": chi2 / (n * (k - 1))}
    return {"test": "friedman", "statistic": chi2, "df1": k - 1, "p": stats.chi2.sf(chi2, k - 1), "n": n, **effect}


def wilcoxon(differences: np.ndarray) -> Result | None:
    """The signed-rank test against zero, with the mean difference. The statistic sums the positive ranks."""
    from scipy import stats

    differences = differences[np.isfinite(differences)]
    signed = differences[differences != 0]
    if len(differences) < 2 or not len(signed):
        return None
    ranks = stats.rankdata(np.abs(signed))
    exact = len(np.unique(ranks)) == len(differences) < EXACT_WILCOXON
    p = stats.wilcoxon(signed, correction=True, method="exact" if exact else "asymptotic").pvalue
    positive = ranks[signed > 0].sum()
    effect = {"effect": "rank_biserial", "effect_size": 2 * positive / ranks.sum() - 1}
    return {"test": "wilcoxon", "statistic": positive, "p": p, **effect, **mean_interval(differences)}


def spearman(x: np.ndarray, y: np.ndarray) -> Result | None:
    """The statistic is S, the sum of squared differences in rank. The interval has the variance (1 + ρ²/2)/(n − 3)."""
    from scipy import stats

    pairs = complete(x, y)
    n = len(pairs)
    if n < 3 or not np.ptp(pairs, axis=0).all():
        return None
    rho, p = stats.spearmanr(pairs)
    s = (n**3 - n) * (1 - rho) / 6
    if n <= SERIES_SPEARMAN and all(len(np.unique(column)) == n for column in pairs.T):
        p = min(1.0, 2 * _spearman_tail(round((n**3 - n) * (1 + abs(rho)) / 6), n))
    low, high = fisher_interval(rho, n, 1 + rho**2 / 2)
    effect = {"effect": "rho", "effect_size": rho, "estimate": rho, "low": low, "high": high}
    return {"test": "spearman", "statistic": s, "p": p, "n": n, **effect}


def _spearman_tail(s: int, n: int) -> float:
    """The chance of an S this large without ties: by counting, or by the Edgeworth series that R uses (AS 89)."""
    from scipy.special import ndtr

    if n < EXACT_SPEARMAN:
        return (_squared_rank_differences(n) >= s).mean()
    x = (6 * (s - 1) / (n**3 - n) - 1) * np.sqrt(n - 1)
    series = x / n * np.polynomial.polynomial.polyval2d(x**2, 1 / n, EDGEWORTH)
    return np.clip(ndtr(-x) + series * np.exp(-(x**2) / 2), 0, 1)


@cache
def _squared_rank_differences(n: int) -> np.ndarray:
    orders = np.fromiter(permutations(range(n)), (np.int8, n))
    return np.square(orders - np.arange(n, dtype=np.int8)).sum(1, dtype=np.int16)


def mixed_anova(table: np.ndarray, group: np.ndarray) -> dict[str, Result]:
    """Type III tests of `between`, `within` and `interaction`, for a table (participant, level) and group codes.

    Degrees of freedom are corrected by Greenhouse and Geisser's ε. With one level this is a one-way ANOVA.
    """
    from scipy import linalg, stats

    kept = np.isfinite(table).all(1) & (group >= 0)
    _, group, sizes = np.unique(group[kept], return_inverse=True, return_counts=True)
    table, groups = table[kept], len(sizes)
    n, k = table.shape
    if groups < 2 or n <= groups:
        return {}
    results = {}
    strata = {"between": np.full((1, k), k**-0.5), "interaction": linalg.helmert(k)}
    for term, contrasts in strata.items():
        scores, width = table @ contrasts.T, len(contrasts)
        means = np.array([scores[group == number].mean(0) for number in range(groups)])
        residuals = scores - means[group]
        error = residuals.T @ residuals
        if np.trace(error) <= ROUNDING * (table**2).sum():
            continue
        effects = {term: (sizes @ ((means - scores.mean(0)) ** 2).sum(1), groups - 1)}
        if term == "interaction":  # type III weighs the groups equally, whatever their sizes
            effects = {"within": ((means.sum(0) ** 2).sum() / (1 / sizes).sum(), 1)} | effects
        epsilon = np.trace(error) ** 2 / (width * (error**2).sum())
        for name, (squares, df) in effects.items():
            f = squares / df / (np.trace(error) / (n - groups))
            df1, df2 = epsilon * width * df, epsilon * width * (n - groups)
            results[name] = {
                "test": "anova",
                "statistic": f,
                "df1": df1,
                "df2": df2,
                "epsilon": np.nan if name == "between" else epsilon,
                "p": stats.f.sf(f, df1, df2),
                "effect": "partial_eta2",
                "effect_size": squares / (squares + np.trace(error)),
                "n": n,
            }
    return results
