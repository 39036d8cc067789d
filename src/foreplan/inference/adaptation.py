"""The chains of one fit, their common tuning, and what they have drawn."""

from concurrent.futures import Executor

import numpy as np

from foreplan.inference.chain import Chain, Stretch
from foreplan.inference.reparameterisation import Reparameterisation

LENGTH, LONGEST = 1.7, 10
"""Of a trajectory, in posterior deviations. A quarter turn (1.57) would make a standard normal's draws independent."""
WARM_UP = (6, 5)
"""So many rounds of so many iterations tune the step."""
GOOD_MIXING = 0.35
"""The effective draws per draw that longer trajectories aim at."""


class Ensemble:
    """`stretches` has what is kept, as (chain, draw, ...). The last `fresh` draws have the present tuning."""

    def __init__(self, chains: list[Chain], at: Reparameterisation, pool: Executor) -> None:
        """Start from the approximation, with the population's parameters scattered more widely than it has them."""
        self.chains, self.at, self.pool = chains, at, pool
        self.length, self.target, self.tunings = LENGTH, 0.8, 0
        self.stretches: list[Stretch] = []
        width = np.where(np.arange(len(at.scale)) < len(at.centre), 1.5, 1)
        self._warm_up([width * chain.rng.uniform(-1, 1, len(width)) * np.sqrt(3) for chain in chains])

    def _warm_up(self, positions: list[np.ndarray]) -> None:
        for chain, position in zip(self.chains, positions, strict=True):
            chain.move_to(self.at, position)
        sizes = []
        for _ in range(WARM_UP[0]):
            self._advance(WARM_UP[1], self.target)
            sizes.append([chain.step_size for chain in self.chains])
        for chain in self.chains:
            chain.step_size = float(np.exp(np.log(sizes[len(sizes) // 2 :]).mean()))
        self.fresh, self.tunings = 0, self.tunings + 1
        self.sums = np.zeros((2, 2, len(self.at.scale)))  # (power, position or gradient, coordinate)

    def _advance(self, iterations: int, target: float | None = None) -> Stretch:
        stretches = self.pool.map(lambda chain: chain.run(iterations, self.length, target), self.chains)
        return Stretch(*map(np.stack, zip(*stretches, strict=True)))

    def extend(self, iterations: int) -> np.ndarray:
        """Draw more, and return those flattened draws."""
        new, top = self._advance(iterations), len(self.at.centre)
        both = np.stack([new.position, new.gradient])
        self.sums += both.sum((1, 2), dtype=float), np.square(both).sum((1, 2), dtype=float)
        self.stretches.append(
            new._replace(position=new.position[..., :top].copy(), gradient=new.gradient[..., :0].copy())
        )
        self.fresh += iterations
        return new.unknowns

    def kept(self, field: str) -> np.ndarray:
        return np.concatenate([getattr(stretch, field) for stretch in self.stretches], 1)

    @property
    def smooth(self) -> bool:
        """Whether the fresh trajectories were mostly accepted, and hardly ever broke down."""
        acceptance, diverging = (self.kept(field)[:, -self.fresh :] for field in ("acceptance", "diverging"))
        return bool(acceptance.mean(1).min() > 0.6 and diverging.mean() < 0.005)

    def retune(self, mixing: float) -> None:
        """Centre and scale each coordinate by its fresh draws and gradients, and lengthen the trajectories.

        `mixing` is their effective draws per draw. The first tuning's draws are dropped, as are any rough ones.
        """
        mean, square = self.sums / (self.fresh * len(self.chains))
        of_draws, of_gradients = np.sqrt((square - mean**2).clip(1e-4))
        # Draws from two modes are wide, but a trajectory must still follow the curve of each.
        scale, old = np.minimum(np.sqrt(of_draws / of_gradients), 1.8 / of_gradients), self.at
        tops = self.kept("position")[:, -self.fresh :].reshape(-1, len(old.centre)) / scale[: len(old.centre)]
        widest = np.sqrt(np.linalg.eigvalsh(np.cov(tops.T))[-1])
        # Along a direction that scaling did not cure, chains diffuse: the gain goes with the square of the length.
        longer = self.length * np.clip(np.sqrt(GOOD_MIXING / mixing), 1, 2) if self.tunings > 1 else LENGTH
        self.length, smooth = float(min(max(1.3 * widest, longer), LONGEST)), self.smooth
        self.target = self.target if smooth else (1 + self.target) / 2
        self.stretches = self.stretches if smooth and self.tunings > 1 else []
        self.at = old._replace(offset=old.offset + old.scale * mean[0], scale=old.scale * scale)
        self._warm_up([(chain.state.position - mean[0]) / scale for chain in self.chains])
