"""One Markov chain: Hamiltonian trajectories from the compiled program, accepted or rejected in double precision."""

from collections.abc import Callable
from math import ceil, exp
from typing import Any, NamedTuple

import numpy as np

from foreplan.inference.compiler import to_device
from foreplan.inference.coordinates import Chart
from foreplan.inference.hopping import Hop

MAX_STEPS = 200
HOP_EVERY = 5
DIVERGENT = 1000
"""An error in energy beyond this marks a trajectory that broke down."""


class Stretch(NamedTuple):
    """Consecutive iterations, on the first axis. `unknowns` holds flattened draws."""

    unknowns: np.ndarray
    position: np.ndarray
    gradient: np.ndarray
    acceptance: np.ndarray
    steps: np.ndarray
    diverging: np.ndarray


def evaluate(travel: Callable, chart: Any, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The state (position, momentum, gradient) and the record at a position, by a step of length zero."""
    state = np.zeros((3, len(position)), np.float32)
    state[0] = position
    state, record = travel(chart, state, np.float32(0), np.int32(1))
    return np.array(state), np.asarray(record)


class Chain:
    """Has its own random numbers, so that results do not depend on which thread runs it."""

    def __init__(self, travel: Callable, hop: Hop | None, rng: np.random.Generator) -> None:
        self.travel, self.hop, self.rng, self.angle = travel, hop, rng, 0.25

    def move_to(self, chart: Chart, position: np.ndarray) -> None:
        self.chart, self.on_device = chart, to_device(chart)
        self.state, self.record = evaluate(self.travel, self.on_device, position)

    def _energy(self, state: np.ndarray, record: np.ndarray) -> float:
        return float(np.square(state[1], dtype=float).sum() / 2 - record[: -state.shape[1]].sum(dtype=float))

    def run(self, iterations: int, length: float, target: float | None = None) -> Stretch:
        """Follow trajectories of about `length`. With a `target` acceptance rate, tune the step toward it."""
        rng, size, rows = self.rng, self.state.shape[1], []
        for iteration in range(iterations):
            if self.hop and iteration % HOP_EVERY == 0:
                position = self.hop(self.chart, self.state[0], rng)
                self.state, self.record = evaluate(self.travel, self.on_device, position)
            # An occasional fine step frees a chain from a corner where the posterior curves sharply.
            angle = self.angle * (0.4 if rng.random() < 0.05 else 1)
            duration = length * rng.uniform(0.65, 1.35)
            steps = min(ceil(duration / angle), MAX_STEPS)
            self.state[1] = rng.standard_normal(size, np.float32)
            end = self.travel(self.on_device, self.state, np.float32(min(duration / steps, angle)), np.int32(steps))
            state, record = np.array(end[0]), np.asarray(end[1])
            with np.errstate(invalid="ignore"):
                error = self._energy(state, record) - self._energy(self.state, self.record)
            acceptance = exp(-max(error, 0)) if np.isfinite(error) else 0.0
            if rng.random() < acceptance:
                self.state, self.record = state, record
            if target is not None:
                self.angle = min(max(self.angle * exp(0.4 * (acceptance - target)), 1e-3), 0.8)
            rows.append((self.record[-size:], self.state[0], self.state[2], acceptance, steps, not error < DIVERGENT))
        return Stretch(*map(np.array, zip(*rows, strict=True)))
