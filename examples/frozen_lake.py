"""Budget Monte Carlo rollouts on Gymnasium's FrozenLake with best-first, and compare it with fixed budgets and UCB1.

    python examples/frozen_lake.py [--positions 2000] [--seed 0]

The agent stands somewhere on a random slippery lake and must choose one of four moves. A sample is one rollout: make
the move, then head for the goal by the shortest path, ignoring the slips. It pays 1 at the goal and 0 in a hole, so the
noise is far from normal, and the planner has to estimate it. The lake's transition table gives each move's exact chance
of success, which the planners never see and which scores their choices.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from itertools import count

import numpy as np
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map
from scipy.sparse.csgraph import shortest_path

from foreplan.meta import plan_best_first

MOVES = 4
COSTS = (0.003, 0.001, 0.0003, 0.0001)
"""The price of a rollout, in chance of success."""

Sample = Callable[[int], float]


class Position:
    """A random lake, a square on it from which the goal can be reached, and the rollouts made from there."""

    def __init__(self, rng: np.random.Generator) -> None:
        seed = int(rng.integers(2**31))
        self.env = FrozenLakeEnv(desc=generate_random_map(6, p=0.8, seed=seed), success_rate=0.7)
        self.env.reset(seed=seed)
        squares = len(self.env.P)
        chance = np.zeros((squares, MOVES, squares))
        for square, move in np.ndindex(squares, MOVES):
            for probability, to, _, _ in self.env.P[square][move]:
                chance[square, move, to] += probability
        aim = chance.argmax(2)
        distance = shortest_path(np.eye(squares)[aim].sum(1), unweighted=True)[:, -1]  # the goal is the last square
        self.policy = distance[aim].argmin(1)
        self.hopeful = np.isfinite(distance) & (distance > 0)

        ice = np.flatnonzero(self.hopeful)
        step = chance[ice, self.policy[ice]]
        success = (distance == 0).astype(float)
        success[ice] = np.linalg.solve(np.eye(len(ice)) - step[:, ice], step[:, -1])
        self.square = int(rng.choice(ice))
        self.moves = rng.permutation(MOVES)  # shuffled, so that ties favour no direction
        self.values = chance[self.square, self.moves] @ success
        self.rollouts: list[list[float]] = [[] for _ in range(MOVES)]

    def roll_out(self, action: int) -> float:
        self.env.s = self.square
        square, reward, *_ = self.env.step(int(self.moves[action]))
        while self.hopeful[square]:
            square, reward, *_ = self.env.step(int(self.policy[square]))
        return float(reward)

    def sampler(self) -> Sample:
        """A fresh search. Its n-th rollout of an action is every other search's n-th, which pairs the comparison."""
        counters = [count() for _ in range(MOVES)]

        def sample(action: int) -> float:
            index = next(counters[action])
            if index == len(self.rollouts[action]):
                self.rollouts[action].append(self.roll_out(action))
            return self.rollouts[action][index]

        return sample

    def regret(self, action: int) -> float:
        return float(self.values.max() - self.values[action])


def bandit(sample: Sample, budget: int, priority: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> int:
    """Spend the whole budget, each time on the action with the highest priority(means, counts). Pick the best mean."""
    totals, counts = np.array([sample(action) for action in range(MOVES)]), np.ones(MOVES)
    for _ in range(budget - MOVES):
        action = int(priority(totals / counts, counts).argmax())
        totals[action] += sample(action)
        counts[action] += 1
    return int(np.lexsort((counts, totals / counts))[-1])


RIVALS = {
    "fixed": lambda means, counts: -counts,
    "UCB1": lambda means, counts: means + np.sqrt(2 * np.log(counts.sum()) / counts),
}


def compare(positions: list[Position], cost: float) -> tuple[float, dict[str, list[float]]]:
    """Best-first's mean number of rollouts, and everyone's regrets when the rivals share out the same total evenly."""
    regrets, spent = defaultdict(list), 0
    for position in positions:
        decision = plan_best_first(
            position.sampler(), MOVES, cost, budget=1000, prior_mean=0.5, prior_sd=0.3, noise_sd=None
        )
        regrets["best-first"].append(position.regret(decision.action))
        spent += int(decision.samples.sum())
    for index, position in enumerate(positions):
        for name, priority in RIVALS.items():
            action = bandit(position.sampler(), (spent + index) // len(positions), priority)
            regrets[name].append(position.regret(action))
    return spent / len(positions), regrets


def main() -> None:
    parser = argparse.ArgumentParser(description="Best-first against fixed budgets and UCB1 on FrozenLake.")
    parser.add_argument("--positions", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.positions < 2 or options.seed < 0:
        parser.error("--positions must be at least 2, and --seed at least 0")
    rng = np.random.default_rng(options.seed)
    positions = [Position(rng) for _ in range(options.positions)]

    print("Regret in percentage points of success. In brackets: the excess over best-first ± its standard error.\n")
    print("| cost | rollouts per choice | best-first | " + " | ".join(RIVALS) + " |\n|---|---|---|---|---|")
    for cost in COSTS:
        rollouts, regrets = compare(positions, cost)
        ours = 100 * np.array(regrets["best-first"])
        cells = [f"{cost:g}", f"{rollouts:.1f}", f"{ours.mean():.2f}"]
        for name in RIVALS:
            excess = 100 * np.array(regrets[name]) - ours
            error = excess.std(ddof=1) / np.sqrt(len(excess))
            cells.append(f"{(ours + excess).mean():.2f} ({excess.mean():+.2f} ± {error:.2f})")
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
