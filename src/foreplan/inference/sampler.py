"""Chains, tuned and run until the stopping rule is met."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np

from foreplan.inference.approximation import approximate, unit_chart
from foreplan.inference.chain import Chain, Stretch, evaluate
from foreplan.inference.compiler import bind, threads, to_device
from foreplan.inference.coordinates import Chart, Draw, Hierarchy, hierarchy_of, place, split
from foreplan.inference.diagnostics import StoppingRule, diagnose
from foreplan.inference.duration import warn_if_long
from foreplan.inference.dynamics import Target, travel
from foreplan.model.hierarchy import Model

Progress = Callable[[str, int, int | None], None]
"""Is told the stage, the draws so far in each chain, and about how many will be needed."""

ROUND = 25
"""Iterations between looks at the chains."""
REVIEWS = (100, 200, 400, 800)
"""Draws after which a poorly mixing run is retuned from them and begun anew; each is used once."""
POOR_MIXING = 0.15
"""Effective draws per draw."""
LENGTH = 1.7
"""Of a trajectory, in posterior deviations. A quarter turn (1.57) would make a standard normal's draws independent."""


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
    program = bind(travel, Target(prior, model.evidence, model.exposure))
    with threads() as pool:
        progress("compiling", 0, None)
        chart = _first_chart(
            prior, program, pool, partial(warn_if_long, model.evidence.agent.name, rule=rule, pool=pool)
        )
        _verify(model, prior, chart, program)
        run = _Run([Chain(program, np.random.default_rng(own)) for own in seed.spawn(rule.chains)], prior, chart, pool)
        progress("warming up", 0, None)
        run.begin()
        reviews = list(REVIEWS)
        while (posterior := _run_until_done(run, rule, reviews, derive, progress)) is None:
            progress("retuning", 0, None)
            run.retune()
    return posterior


def _run_until_done(
    run: "_Run", rule: StoppingRule, reviews: list[int], derive: Callable[[Draw], np.ndarray], progress: Progress
) -> Posterior | None:
    """Sample until the rule is met or its limit reached. Gives None if a review, which is then used up, finds fault."""
    monitored, look, needed = (
        [],
        max(min(rule.min_ess / rule.chains, rule.max_draws), 2 * ROUND),
        3 * rule.min_ess / rule.chains,
    )
    while True:
        progress("sampling", run.count, int(np.clip(needed, run.count + 1, rule.max_draws)))
        new = run.extend(min(ROUND, rule.max_draws - run.count))
        monitored.append(np.concatenate([new.spreads, new.coefficients, derive(new)], -1))
        due = bool(reviews) and run.count == reviews[0]
        if run.count < min(look, rule.max_draws) and not due:
            continue
        watched = np.concatenate(monitored, 1)
        ess, r_hat = diagnose(watched)
        shortfall = float(rule.shortfall(ess, r_hat).max())
        if shortfall <= 1 or run.count >= rule.max_draws:
            unknowns, *statistics = (np.concatenate(parts, 1) for parts in zip(*run.kept, strict=True))
            derived = watched[..., len(run.chart.centre) :]
            return Posterior(run.unflatten(unknowns), derived, ess, r_hat, shortfall <= 1, *statistics)
        needed, look = run.count * shortfall, run.count * min(shortfall**0.4, 1.5)
        if due:
            reviews.pop(0)
            if not (run.smooth and (ess.min() > POOR_MIXING * run.count * rule.chains or shortfall < 2)):
                return None


class _Run:
    """The chains, their common tuning, and what they have drawn since it last changed."""

    def __init__(self, chains: list[Chain], prior: Hierarchy, chart: Chart, pool: Executor) -> None:
        self.chains, self.prior, self.chart, self.pool = chains, prior, chart, pool
        self.length, self.target = LENGTH, 0.8

    def begin(self) -> None:
        """Start from the approximation, with the population's parameters scattered more widely than it has them."""
        width = np.where(np.arange(len(self.chart.scale)) < len(self.chart.centre), 1.5, 1)
        self._warm_up([width * chain.rng.uniform(-1, 1, len(width)) * np.sqrt(3) for chain in self.chains])

    def _warm_up(self, positions: list[np.ndarray]) -> None:
        chart = to_device(self.chart)
        for chain, position in zip(self.chains, positions, strict=True):
            chain.move_to(chart, position)
        angles = []
        for _ in range(6):
            self._advance(5, self.target)
            angles.append([chain.angle for chain in self.chains])
        for chain in self.chains:
            chain.angle = float(np.exp(np.log(angles[3:]).mean()))
        self.count = 0
        self.kept: list[tuple[np.ndarray, ...]] = []
        self.tops: list[np.ndarray] = []
        self.sums = np.zeros((2, 2, len(self.chart.scale)))  # (power, position or gradient, coordinate)

    def _advance(self, iterations: int, target: float | None = None) -> Stretch:
        stretches = self.pool.map(lambda chain: chain.run(iterations, self.length, target), self.chains)
        return Stretch(*map(np.stack, zip(*stretches, strict=True)))

    def extend(self, iterations: int) -> Draw:
        new = self._advance(iterations)
        self.count += iterations
        self.kept.append((new.unknowns, new.acceptance, new.steps, new.diverging))
        self.tops.append(new.position[..., : len(self.chart.centre)].copy())
        both = np.stack([new.position, new.gradient])
        self.sums += both.sum((1, 2), dtype=float), np.square(both).sum((1, 2), dtype=float)
        return self.unflatten(new.unknowns)

    def unflatten(self, unknowns: np.ndarray) -> Draw:
        top, z, u = split(self.chart, unknowns)
        return Draw(*np.split(top, [len(self.prior.spread_scale)], -1), z, u)  # type: ignore[call-arg]

    @property
    def smooth(self) -> bool:
        """Whether trajectories are mostly accepted and hardly ever break down."""
        acceptance, diverging = (np.concatenate([kept[part] for kept in self.kept], 1) for part in (1, 3))
        return bool(acceptance.mean(1).min() > 0.6 and diverging.mean() < 0.005)

    def retune(self) -> None:
        """Centre and scale each coordinate by its draws and gradients, and fit trajectories to the widest direction."""
        mean, square = self.sums / (self.count * len(self.chains))
        variance = (square - mean**2).clip(1e-4)
        scale, old = (variance[0] / variance[1]) ** 0.25, self.chart
        tops = np.concatenate(self.tops, 1).reshape(-1, len(old.centre)) / scale[: len(old.centre)]
        widest = np.sqrt(np.linalg.eigvalsh(np.cov(tops.T))[-1])
        self.length = float(np.clip(1.3 * widest, LENGTH, 10))
        self.target = self.target if self.smooth else (1 + self.target) / 2
        self.chart = old._replace(offset=old.offset + old.scale * mean[0], scale=old.scale * scale)
        self._warm_up([(chain.state[0] - mean[0]) / scale for chain in self.chains])


def _first_chart(prior: Hierarchy, program: Callable, pool: Executor, time_it: Callable) -> Chart:
    unit = unit_chart(prior)
    on_device = to_device(unit)
    evaluate(program, on_device, unit.offset)  # compiles once, before threads race to
    time_it(partial(evaluate, program, on_device, unit.offset))

    def scores(z: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = (z - prior.entry_means(prior.mean)).reshape(len(z), -1)
        positions = np.hstack([np.zeros((len(z), len(unit.centre))), own, u])
        gradients = pool.map(lambda position: evaluate(program, on_device, position)[0][2], positions)
        return split(unit, np.array(list(gradients)) + positions)[1:]

    return approximate(prior, scores)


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
