"""Chains, tuned and run until the stopping rule is met."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np

from foreplan.collector import collector_paused
from foreplan.inference.approximation import approximate, unit_chart
from foreplan.inference.chain import Chain, evaluate
from foreplan.inference.compiler import bind, threads, to_device
from foreplan.inference.coordinates import Chart, Draw, Hierarchy, hierarchy_of, place, split
from foreplan.inference.diagnostics import StoppingRule, diagnose
from foreplan.inference.duration import warn_if_long
from foreplan.inference.dynamics import Target, travel
from foreplan.inference.hopping import Hop, make_hop
from foreplan.inference.tuning import Ensemble
from foreplan.model.hierarchy import Model

Progress = Callable[[str, int, int | None], None]
"""Is told the stage, the draws so far in each chain, and about how many will be needed."""

ROUND = 25
"""Iterations between looks at the chains."""
REVIEWS = (100, 100, 200, 400, 800)
"""After so many draws with one tuning, in turn, a run that mixes poorly is retuned."""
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
    model: Model,
    rule: StoppingRule,
    seed: np.random.SeedSequence,
    derive: Callable[[Draw], np.ndarray],
    progress: Progress,
) -> Posterior:
    """Draw from the model's posterior. `derive` computes further quantities to monitor, on a new last axis."""
    prior = hierarchy_of(model.population)
    target = Target(prior, model.evidence, model.exposure)
    program, hop = bind(travel, target), make_hop(target) if model.population.intercepts else None
    with threads() as pool:
        progress("compiling", 0, None)
        unit = unit_chart(prior)
        gradient = partial(evaluate, program, to_device(unit))
        _compile(gradient, hop, unit, pool)
        warn_if_long(model.evidence.agent.name, partial(gradient, unit.offset), rule, pool)
        chart = approximate(prior, partial(_scores, prior, unit, gradient, pool))
        _verify(model, prior, chart, program)
        progress("warming up", 0, None)
        chains = [Chain(program, hop, np.random.default_rng(own)) for own in seed.spawn(rule.chains)]
        return _run(Ensemble(chains, chart, pool), prior, rule, derive, progress)


def _run(
    ensemble: Ensemble, prior: Hierarchy, rule: StoppingRule, derive: Callable[[Draw], np.ndarray], progress: Progress
) -> Posterior:
    """Sample until the rule is met or its limit reached, looking less often the further off that seems."""

    def unflatten(unknowns: np.ndarray) -> Draw:
        top, z, u = split(ensemble.chart, unknowns)
        return Draw(top[..., : len(prior.spread_scale)], top[..., len(prior.spread_scale) :], z, u)

    reviews, monitored, count, least = list(REVIEWS), [], 0, max(rule.min_ess / rule.chains, 2 * ROUND)
    look, needed, review = least, 3 * least, reviews.pop(0)
    while True:
        progress("sampling", count, int(np.clip(needed, count + 1, rule.max_draws)))
        new = unflatten(ensemble.extend(min(ROUND, rule.max_draws - count)))
        monitored.append(np.concatenate([new.spreads, new.coefficients, derive(new)], -1))
        count += new.z.shape[1]
        if count < min(look, review, rule.max_draws):
            continue
        watched = np.concatenate(monitored, 1)
        ess, r_hat = diagnose(watched)
        shortfall = float(rule.shortfall(ess, r_hat).max())
        if shortfall <= 1 or count >= rule.max_draws:
            statistics = map(ensemble.kept, ("acceptance", "steps", "diverging"))
            derived = watched[..., len(ensemble.chart.centre) :]
            return Posterior(unflatten(ensemble.kept("unknowns")), derived, ess, r_hat, shortfall <= 1, *statistics)
        needed, look = count * shortfall, count * min(shortfall**0.4, 1.5)
        if count >= review:
            fresh = ess if ensemble.fresh == count else diagnose(watched[:, -ensemble.fresh :])[0]
            mixing = np.nan_to_num(fresh, nan=1).min() / (ensemble.fresh * rule.chains)
            if not ensemble.smooth or (mixing < POOR_MIXING and shortfall > 2):
                ensemble.retune(mixing)
                if not ensemble.stretches:
                    monitored, count, look = [], 0, least
            review = count + (reviews.pop(0) if reviews else rule.max_draws)


@collector_paused()
def _compile(gradient: Callable, hop: Hop | None, unit: Chart, pool: Executor) -> None:
    """Call each program once before the chains race to compile them. The diagnostics' slow import passes meanwhile."""
    jobs: list[Future] = [pool.submit(hop, unit, unit.offset, np.random.default_rng(0))] if hop else []
    jobs.append(pool.submit(import_module, "arviz_stats.base"))
    gradient(unit.offset)
    for job in jobs:
        job.result()


def _scores(
    prior: Hierarchy, unit: Chart, gradient: Callable, pool: Executor, z: np.ndarray, u: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The likelihood's gradients. In the unit chart the prior adds minus the position, which is taken off again."""
    own = (z - prior.entry_means(prior.mean)).reshape(len(z), -1)
    positions = np.hstack([np.zeros((len(z), len(unit.centre))), own, u])
    return split(unit, np.array([state[2] for state, _ in pool.map(gradient, positions)]) + positions)[1:]


def _verify(model: Model, prior: Hierarchy, chart: Chart, program: Callable) -> None:
    """Compilers have been wrong before: compare the compiled log density with NumPy's, in double precision."""
    position = np.sin(np.arange(len(chart.scale)))
    draw, own, rest = place(np, prior, chart, position)
    expected = np.append(model.log_likelihood(draw.z, draw.u).sum(-1) + own, rest)
    compiled = evaluate(program, to_device(chart), position)[1][: len(expected)]
    if not np.allclose(compiled, expected, rtol=1e-4, atol=0.02):
        raise RuntimeError(
            f"The compiled log density differs from NumPy's by {np.abs(compiled - expected).max():.3g}, so this "
            "installation of JAX cannot be trusted. Install the versions in foreplan's lock file."
        )
