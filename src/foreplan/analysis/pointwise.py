"""What the posterior says of each block: its depth, how well it is predicted, and the choices to be expected."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from foreplan.analysis.estimated import even_places
from foreplan.analysis.loo import Ratios
from foreplan.inference.hierarchy import Draw
from foreplan.model.block_terms import block_terms
from foreplan.model.likelihood import forecast
from foreplan.model.whole import Model
from foreplan.parallel import threads

MAX_DRAWS = 1000
FORECAST_DRAWS = 32
"""The most; a short run gives one in thirty of its draws."""
BATCH = 25
"""Draws that one thread sums up at a time."""
BATCHES = 8
"""Batches whose log likelihoods are in memory together."""


class Pointwise(NamedTuple):
    """Arrays over the rows of `study.blocks`, and the posterior variance of each participant's mean depth."""

    depth: np.ndarray  # (depth, block): the probability of each of the agent's depths, before capping
    elpd: np.ndarray
    pareto_k: np.ndarray
    depth_variance: np.ndarray  # (participant,)


def _evenly(draws: Draw, most: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """z and u of at most so many draws, spread over all chains."""
    chains, length = draws.z.shape[:2]
    return [(draws.z[at], draws.u[at]) for at in zip(*even_places(chains, length, most), strict=True)]


def summarise_blocks(model: Model, draws: Draw) -> Pointwise:
    layout, observations, chosen = model.layout, model.observations, _evenly(draws, MAX_DRAWS)
    program = block_terms(model)
    capped = np.minimum(np.array(observations.agent.depths)[:, None, None], observations.horizon) * layout.played
    capped, blocks = capped.astype(np.float32), layout.played.sum(-1)

    def accumulate(batch: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, ...]:
        shares, terms, means, squares = np.zeros_like(capped), [], [], np.zeros(len(blocks))
        for draw in batch:
            result = np.array(program(*draw))
            depth = np.einsum("dnb,dnb->nb", result[1:], capped)
            shares += result[1:]
            squares += np.einsum("nb,nb->n", depth, depth)
            means.append(depth.sum(-1) / blocks)
            terms.append(result[0].ravel().copy())
        return np.array(terms), np.array(means), shares, squares

    ratios, shares, squares = Ratios(layout.row.size, len(chosen)), np.zeros(capped.shape), 0.0
    means: list[np.ndarray] = []
    batches = [chosen[start : start + BATCH] for start in range(0, len(chosen), BATCH)]
    program(*chosen[0])  # compiles once, before threads race to
    with threads() as pool:
        for start in range(0, len(batches), BATCHES):
            terms, batch_means, batch_shares, batch_squares = zip(
                *pool.map(accumulate, batches[start : start + BATCHES]), strict=True
            )
            ratios.add(*terms)
            shares, squares, means = shares + sum(batch_shares), squares + sum(batch_squares), [*means, *batch_means]
            del terms
    # The variance of a mean depth is that of its expectation over draws, plus what each block leaves open given a draw.
    within = ((shares * capped**2).sum((0, 2)) - squares).clip(0) / len(chosen) / blocks**2
    depth, (elpd, k) = layout.collect(shares), layout.collect(ratios.estimate().reshape(2, *layout.row.shape))
    return Pointwise(depth / depth.sum(0), elpd, k, np.concatenate(means).var(0) + within)


def expected_choices(model: Model, draws: Draw) -> np.ndarray:
    """The posterior mean of `forecast`, with axes (action, step, block)."""

    def predict(draw: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        return forecast(np, model.observations, model.mixture(*draw))

    chosen = _evenly(draws, min(FORECAST_DRAWS, max(draws.z[..., 0, 0].size // 30, 4)))
    return model.layout.collect(reduce(np.add, map(predict, chosen))) / len(chosen)
