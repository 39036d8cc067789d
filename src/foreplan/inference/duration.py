"""A warning before a long fit starts, from the time that its first gradients take."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Executor
from itertools import pairwise

from foreplan.inference.diagnostics import StoppingRule

SWEEPS = 20
"""Gradients that are timed. Each is one sweep over all participants and blocks."""
PATIENCE = 20.0
"""Seconds after which fewer will do."""
LONG = 120.0
"""Seconds from which a fit is announced."""
SETTING_UP, PER_EFFECTIVE_DRAW = 1500, 50
"""The gradients that a usual fit needs: before it samples, and for each unit of the ESS that is asked for."""
QUICK, SLOW = 0.4, 4
"""How many times as many it needs if it mixes well, and if some depths are hard to tell apart, as on long horizons."""


def warn_if_long(name: str, gradient: Callable[[], object], rule: StoppingRule, pool: Executor) -> None:
    """Time the compiled `gradient` as the chains will run it, side by side. A quick model is let go after one."""
    needed = SETTING_UP + PER_EFFECTIVE_DRAW * min(rule.min_ess, rule.chains * rule.max_draws)
    began = time.perf_counter()
    gradient()
    if (time.perf_counter() - began) * needed < LONG:
        return
    ends, done = [time.perf_counter()], 0
    while done < SWEEPS and ends[-1] - ends[0] < PATIENCE:
        done += len(list(pool.map(lambda _: gradient(), range(rule.chains))))
        ends.append(time.perf_counter())
    each = min(end - start for start, end in pairwise(ends)) / rule.chains  # other work may hold up some rounds
    if each * needed >= LONG:
        fewest, most = needed * QUICK, needed * SLOW
        logging.getLogger("foreplan").warning(
            f"Fitting {name} will take roughly {_in_words(each * fewest)} to {_in_words(each * most)}: "
            f"{done} sweeps took {1000 * each:,.0f} ms each at best, and a fit needs {fewest:,.0f} to {most:,.0f}. "
            "It is quicker with a lower --min-ess, a simpler --strategy or, where plans are long, a lower --max-depth."
        )


def _in_words(seconds: float) -> str:
    if seconds < 90:
        return "a minute"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"
