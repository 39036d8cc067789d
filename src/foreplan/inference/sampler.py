"""Chains, tuned and run until the stopping rule is met."""

import logging
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np

from foreplan.inference.adaptation import Ensemble
from foreplan.inference.approximation import approximate
from foreplan.inference.chain import Chain
from foreplan.inference.compiler import to_device
from foreplan.inference.diagnostics import StoppingRule, diagnose
from foreplan.inference.duration import warn_if_long
from foreplan.inference.hierarchy import Draw, Hierarchy
from foreplan.inference.leapfrog import Dynamics
from foreplan.inference.reparameterisation import Reparameterisation, place
from foreplan.inference.target import Likelihood
from foreplan.parallel import threads

Progress = Callable[[str, int, int | None], None]
"""Is told the stage, the draws so far in each chain, and about how many will be needed."""

ROUND = 25
"""Iterations between looks at the chains."""
REVIEWS = (100, 100, 200, 400, 800)
"""After so many draws with one tuning, in turn, a run that mixes poorly is retuned."""
ASTRAY = 2.0
"""Early draws that lie so many deviations from the approximation are dropped, and a better one is made from them."""
STUCK, FAIR_TRIAL = 2, 0.08
"""A run that seems to need so many times the most draws allowed is announced, once it has had this part of them."""
SLOWEST = 10
POOR_MIXING = 0.18
"""Effective draws per draw."""


class Posterior(NamedTuple):
    """Arrays have the axes (chain, draw, ...). Diagnostics are of the spreads, coefficients and derived quantities."""

    draws: Draw
    derived: np.ndarray
    ess: np.ndarray
    r_hat: np.ndarray
    converged: bool
    acceptance: np.ndarray
    steps: np.ndarray
    diverging: np.ndarray


def sample(
    name: str,
    prior: Hierarchy,
    likelihood: Likelihood,
    rule: StoppingRule,
    seed: np.random.SeedSequence,
    derive: Callable[[Draw], np.ndarray],
    progress: Progress,
) -> Posterior:
    """Draw from the posterior. `derive` computes further quantities to monitor, on a new last axis."""
    dynamics = Dynamics(prior, likelihood)
    with threads() as pool:
        progress("compiling", 0, None)
        gradient = partial(dynamics.scores, prior.entry_means(prior.mean)[None], dynamics.unit.item_pull[None])
        slow_import = pool.submit(import_module, "arviz_stats.base")
        gradient()  # compiles once, before threads race to
        slow_import.result()
        warn_if_long(name, gradient, rule, pool)
        at = approximate(prior, partial(dynamics.scores, pool=pool))
        _verify(dynamics, likelihood, at)
        progress("warming up", 0, None)
        chains = [Chain(dynamics, np.random.default_rng(each)) for each in seed.spawn(rule.chains)]
        return _run(Ensemble(chains, at, pool), name, rule, derive, progress)


def _run(
    ensemble: Ensemble, name: str, rule: StoppingRule, derive: Callable[[Draw], np.ndarray], progress: Progress
) -> Posterior:
    """Sample until the rule is met or its limit reached, looking less often the further off that seems."""
    unflatten, slowest = ensemble.at.unflatten, np.zeros(0, int)
    reviews, monitored, count, least = list(REVIEWS), [], 0, max(rule.min_ess / rule.chains, 2 * ROUND)
    look, needed, review, warned = least, 3 * least, reviews.pop(0), False
    while True:
        progress("sampling", count, int(np.clip(needed, count + 1, rule.max_draws)))
        new = unflatten(ensemble.extend(min(ROUND, rule.max_draws - count)))
        monitored.append(np.concatenate([new.spreads, new.coefficients, derive(new)], -1))
        count += new.z.shape[1]
        if ensemble.fresh == ROUND * ensemble.tunings == count < rule.max_draws and ensemble.astray > ASTRAY:
            ensemble.retune(1, keep=False)
            monitored, count, review = [], 0, 2 * ROUND  # one made from so few draws is soon made again
        if count < min(look, review, rule.max_draws):
            continue
        watched = np.concatenate(monitored, 1)
        # Diagnosing is slow, so all are looked at only once those that were slowest meet the rule.
        shortfall = float(rule.shortfall(*diagnose(watched[..., slowest])).max()) if len(slowest) else 0
        if shortfall <= 1 or count >= rule.max_draws:
            ess, r_hat = diagnose(watched)
            shortfall, slowest = rule.shortfall(ess, r_hat).max(), np.argsort(rule.shortfall(ess, r_hat))[-SLOWEST:]
        if shortfall <= 1 or count >= rule.max_draws:
            statistics = map(ensemble.kept, ("acceptance", "steps", "diverging"))
            derived = watched[..., len(ensemble.at.centre) :]
            return Posterior(
                unflatten(ensemble.kept("unknowns")), derived, ess, r_hat, bool(shortfall <= 1), *statistics
            )
        needed, look = count * shortfall, count * min(shortfall**0.4, 1.5)
        if count >= review:
            fresh = diagnose(watched[:, -ensemble.fresh :, slowest])[0]
            mixing = np.nan_to_num(fresh, nan=1).min() / (ensemble.fresh * rule.chains)
            if ensemble.tunings > 2 and min(needed / STUCK, count / FAIR_TRIAL) >= rule.max_draws and not warned:
                warned = True
                logging.getLogger("foreplan").warning(
                    f"{name} is not converging: after {count} draws and {ensemble.tunings} tunings R-hat is still "
                    f"{np.nanmax(r_hat):.2f}. It goes on to {rule.max_draws} draws. Try a simpler formula or model."
                )
            if not ensemble.smooth or (mixing < POOR_MIXING and shortfall > 2):
                ensemble.retune(mixing, keep=ensemble.tunings > 1 and count > 2 * ROUND)
                if not ensemble.stretches:
                    monitored, count, look = [], 0, least
            review = count + (reviews.pop(0) if reviews else rule.max_draws)


def _verify(dynamics: Dynamics, likelihood: Likelihood, at: Reparameterisation) -> None:
    """Compilers have been wrong before: compare the compiled log density with NumPy's, in double precision.

    The likelihood is compared near the prior's centre, since single precision is too coarse at an extreme point.
    """
    position = np.sin(np.arange(len(at.scale)))
    (draw, _, rest), state = place(np, dynamics.prior, at, position), dynamics.state_at(to_device(at), position)
    *_, z, u = place(np, dynamics.prior, dynamics.unit, position / 2)[0]
    expected = np.concatenate([likelihood.exact(z, u), [rest], *map(np.ravel, draw)])
    compiled = np.concatenate([dynamics.scores(z[None], u[None]).log_likelihood[0], state.terms[-1:], state.unknowns])
    if not np.allclose(compiled, expected, rtol=1e-4, atol=0.02):
        raise RuntimeError(
            f"The compiled log density differs from NumPy's by {np.abs(compiled - expected).max():.3g}, so this "
            "installation of JAX cannot be trusted. Install the versions in foreplan's lock file."
        )
