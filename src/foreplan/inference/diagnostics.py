"""The stopping rule, and the diagnostics behind it."""

from dataclasses import dataclass

import numpy as np

from foreplan.errors import InputError, require_whole

MAX_CHAINS = 64
MAX_DRAWS = 100_000


@dataclass(frozen=True)
class StoppingRule:
    """Sample until every monitored quantity has this bulk ESS and R-hat, or each chain has `max_draws` draws."""

    chains: int = 4
    min_ess: float = 400
    max_r_hat: float = 1.01
    max_draws: int = 5000

    def __post_init__(self) -> None:
        require_whole("chains", self.chains, 2, MAX_CHAINS)
        require_whole("max_draws", self.max_draws, 10, MAX_DRAWS)
        if not (0 < self.min_ess < np.inf and 1 < self.max_r_hat < np.inf):
            raise InputError(f"min_ess must exceed 0 and max_r_hat 1, not {self.min_ess} and {self.max_r_hat}.")

    def shortfall(self, ess: np.ndarray, r_hat: np.ndarray) -> np.ndarray:
        """For each quantity, about how many times the present draws the rule needs. At most 1 means that it is met."""
        return np.nan_to_num(np.maximum(self.min_ess / ess, (r_hat - 1) / (self.max_r_hat - 1)), nan=np.inf)


def diagnose(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bulk ESS and rank-normalised split R-hat, of an array with axes (chain, draw, quantity)."""
    from arviz_stats.base import array_stats

    with np.errstate(all="ignore"):
        axes = {"chain_axis": 0, "draw_axis": 1}
        return array_stats.ess(draws, method="bulk", **axes), array_stats.rhat(draws, method="rank", **axes)
