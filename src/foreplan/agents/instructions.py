"""What an agent with a memory is told, and what it must find out for itself.

It is told the odds that a transition of some kind has when its session first meets it. A later block may change those
odds unannounced, so the agent must not be shown them, nor which outcome has become the likeliest.
"""

from functools import cache

import numpy as np

from foreplan.agents.world import World
from foreplan.tasks import Successors

CONCEIVABLE = 1e-6
"""The probability of an outcome that the rule lists as impossible, so that learning can raise it."""


def instruct(world: World, problem: np.ndarray, fresh: np.ndarray) -> tuple[World, np.ndarray, np.ndarray]:
    """The world as it was described, and for each block its problem there and its session's hit probability by kind.

    `problem` and `fresh` (whether a session starts) have an entry for each block, in the order of play.
    """
    rules, kinds = world.rules, np.arange(world.rules.kind.max() + 1)
    order = np.lexsort([rules.reward, rules.next_state, rules.next_state < 0])  # one that does not depend on the odds
    ends, odds = (np.take_along_axis(array, order, -1) for array in (rules.next_state, rules.probability))
    states: dict[bytes, int] = {}
    firsts = [np.full((len(kinds), *rules.kind.shape[1:]), -1)]  # the problem that first gave a transition each kind
    told: dict[tuple[int, bytes], int] = {}
    told_odds: list[np.ndarray] = []
    cells = np.indices(rules.kind.shape[1:], sparse=True)

    @cache
    def meet(known: int, now: int) -> tuple[int, int]:
        kind = rules.kind[now]
        first = np.where((firsts[known] < 0) & (kind == kinds[:, None, None, None]), now, firsts[known])
        if (after := states.setdefault(first.tobytes(), len(firsts))) == len(firsts):
            firsts.append(first)
        source = (first[kind, *cells], *cells)
        same_outcomes = (kind >= 0) & (ends[source] == ends[now]).all(-1)
        chances = np.where(same_outcomes[..., None], odds[source], odds[now])
        if (index := told.setdefault((now, chances.tobytes()), len(told))) == len(told_odds):
            told_odds.append(chances)
        return after, index

    if not len(kinds):
        return world, problem, np.zeros((len(problem), 0))
    described, known = np.zeros_like(problem), 0
    for row, (now, starts) in enumerate(zip(problem.tolist(), fresh.tolist(), strict=True)):
        known, described[row] = meet(0 if starts else known, now)
    sources = np.array([now for now, _ in told])
    world = world.only(sources)
    rules = _with_odds(world.rules, np.take_along_axis(np.array(told_odds), order[sources].argsort(-1), -1))
    return world._replace(rules=rules), described, _first_hits(rules, kinds, described, np.cumsum(fresh) - 1)


def _with_odds(rules: Successors, odds: np.ndarray) -> Successors:
    odds = np.where((odds == 0) & (rules.next_state >= 0), CONCEIVABLE, odds)
    order = np.lexsort([-rules.reward, rules.next_state, -odds])
    ends, odds, rewards = (np.take_along_axis(array, order, -1) for array in (rules.next_state, odds, rules.reward))
    return rules._replace(next_state=ends, probability=odds / odds.sum(-1, keepdims=True), reward=rewards)


def _first_hits(rules: Successors, kinds: np.ndarray, problem: np.ndarray, session: np.ndarray) -> np.ndarray:
    hits, hit = np.ones((session[-1] + 1, len(kinds))), rules.probability[..., 0].reshape(len(rules.kind), -1)
    for kind in kinds:
        matches = (rules.kind == kind).reshape(hit.shape) & (hit < 1)
        rows = np.flatnonzero(matches.any(1)[problem])
        rows = rows[np.unique(session[rows], return_index=True)[1]]
        hits[session[rows], kind] = hit[problem[rows], matches.argmax(1)[problem[rows]]]
    return hits[session]
