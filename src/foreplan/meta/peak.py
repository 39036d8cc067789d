"""The highest point of a utility curve that need not be unimodal, by branch and bound.

Write k = T − 1 for the further samples, and G(k) for their gain. Action a's mean moves with deviation sd_a · h_a(k),
where h(k) = √(k / (k + held)). G rises with each deviation and is convex in them jointly, being the expectation of a
maximum of linear functions. The action with the least `held` has the most concave h. So between two evaluated points G
lies under the chord drawn against that h, and the utility under a concave curve whose top is easily found. Each round
evaluates G at the top of every interval that could still beat the best point, and splits the interval there.
"""

import numpy as np

from foreplan.meta.beliefs import movement
from foreplan.meta.maximum import gain_over_leader


def last_rise(sd: np.ndarray, held: np.ndarray, layer_cost: np.ndarray) -> np.ndarray:
    """A number of further samples beyond which utility only falls: (state, action) twice, (state,) → (state,).

    G grows by at most E[max |Z|] ≤ √(2 ln 2N) times the fastest growth of any deviation, and h' is at most both
    held / 2k² and 0.2 / k.
    """
    worth = np.sqrt(2 * np.log(2 * sd.shape[1])) * sd / layer_cost[:, None]
    return np.ceil(np.minimum(np.sqrt(worth * held / 2), 0.2 * worth).max(1))


def find_peak(
    mean: np.ndarray, sd: np.ndarray, held: np.ndarray, layer_cost: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The smallest k that maximises G(k) − layer_cost · k in each state, and G there."""
    best_k, best_gain, best_net = np.zeros((3, len(mean)))
    least_held = held.min(1)

    def evaluate(state: np.ndarray, k: np.ndarray) -> np.ndarray:
        gain = gain_over_leader(mean[state], movement(sd[state], held[state], k[:, None]))
        net = gain - layer_cost[state] * k
        order = np.lexsort((k, -net, state))
        top = order[np.concatenate(([True], np.diff(state[order]) > 0))]
        top = top[beats_best(state[top], k[top], net[top])]
        best_k[state[top]], best_gain[state[top]], best_net[state[top]] = k[top], gain[top], net[top]
        return gain

    def beats_best(state: np.ndarray, k: np.ndarray, net: np.ndarray) -> np.ndarray:
        return (net > best_net[state]) | ((net == best_net[state]) & (k < best_k[state]))

    last = last_rise(sd, held, layer_cost)
    state = np.flatnonzero(last > 0)
    if not state.size:
        return best_k, best_gain
    # One column per interval; the rows are its first k, its last k, and G at each.
    intervals = np.zeros((4, len(state)))
    intervals[1], intervals[3] = last[state], evaluate(state, last[state])
    while True:
        has_inside = (intervals[1] - intervals[0] > 1) & (intervals[3] > intervals[2])
        state, intervals = state[has_inside], intervals[:, has_inside]
        k, ceiling = _top_of_bound(intervals, least_held[state], layer_cost[state])
        hopeful = beats_best(state, k, ceiling)
        if not hopeful.any():
            return best_k, best_gain
        state, k, (low, high, low_gain, high_gain) = state[hopeful], k[hopeful], intervals[:, hopeful]
        gain = evaluate(state, k)
        state = np.concatenate((state, state))
        intervals = np.concatenate(([low, k, low_gain, gain], [k, high, gain, high_gain]), axis=1)


def _top_of_bound(intervals: np.ndarray, held: np.ndarray, layer_cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The whole k strictly inside each interval where the bound on G(k) − layer_cost · k is highest, and that bound."""
    low, high, low_gain, high_gain = intervals
    low_h = np.sqrt(low / (low + held))

    def rise(k: np.ndarray) -> np.ndarray:
        """(h(k) − h(low)) / held, free of cancellation."""
        return (k - low) / ((k + held) * (low + held) * (np.sqrt(k / (k + held)) + low_h))

    slope = (high_gain - low_gain) / rise(high)
    # The top solves k · (k + held)³ = (slope / 2·cost)². In log k that is convex, with a slope from 1 to 4, and the
    # first guess is at most a factor of 3 too high: four of Newton's steps reach the root to rounding.
    target = 2 * (np.log(slope) - np.log(2 * layer_cost))
    log_held = np.log(held)
    log_k = np.minimum(target / 4, target - 3 * log_held)
    for _ in range(4):
        log_sum = np.logaddexp(log_k, log_held)
        log_k -= (log_k + 3 * log_sum - target) / (1 + 3 * np.exp(log_k - log_sum))
    sides = np.minimum(np.maximum(np.add.outer([0, 1], np.floor(np.exp(log_k))), low + 1), high - 1)
    bounds = low_gain + slope * rise(sides) - layer_cost * sides
    return np.where(bounds[1] > bounds[0], sides[1], sides[0]), bounds.max(0)
