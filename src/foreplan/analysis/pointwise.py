"""What the posterior says of each block: its depth, and the choices that were to be expected."""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foreplan.inference.compiler import bind, threads
from foreplan.inference.coordinates import Draw
from foreplan.model.evidence import Evidence, plan
from foreplan.model.hierarchy import Model
from foreplan.model.likelihood import forecast, mix
from foreplan.model.population import Exposure, parameter_values
from foreplan.planning.arrays import Array

MAX_DRAWS = 2000
FORECAST_DRAWS = 40
BATCHES = 8


class Pointwise(NamedTuple):
    """Posterior means over rows of `study.blocks`, and the posterior variance of each participant's mean depth."""

    depth: np.ndarray  # (depth, block): the probability of each of the agent's depths, before capping
    forecast: np.ndarray  # (action, step, block)
    depth_variance: np.ndarray  # (participant,)


def _depths(data: tuple[Evidence, Exposure], z: Array, u: Array) -> Array:
    evidence, exposure = data
    values = parameter_values(jnp, exposure, z, u)
    mixture = mix(jnp, evidence, values, plan(jnp, jax.lax.scan, evidence, values))
    return jnp.stack([jnp.broadcast_to(share, mixture.log_likelihood.shape) for share in mixture.posterior])


def evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def summarise_blocks(model: Model, draws: Draw) -> Pointwise:
    """Average over evenly spaced draws."""
    layout, evidence = model.layout, model.evidence
    z, u = (part.reshape(np.prod(part.shape[:2]), *part.shape[2:]) for part in (draws.z, draws.u))
    program = bind(_depths, (evidence, model.exposure))
    capped = np.minimum(np.array(evidence.agent.depths)[:, None, None], evidence.horizon) * layout.played
    capped, blocks = capped.astype(np.float32), layout.played.sum(-1)

    def accumulate(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shares, means, within = np.zeros(capped.shape), [], np.zeros(len(blocks))
        for index in indices:
            own = np.broadcast_to(program(z[index], u[index]), capped.shape)
            weighted = own * capped
            depth = weighted.sum(0)
            shares += own
            means.append(depth.sum(-1) / blocks)
            within += np.einsum("dnb,dnb->n", weighted, capped) - np.einsum("nb,nb->n", depth, depth)
        return shares, np.array(means), within

    def predict(index: int) -> np.ndarray:
        values = parameter_values(np, model.exposure, z[index], u[index])
        return layout.collect(forecast(np, evidence, model.mix(values)))

    chosen = evenly(len(z), MAX_DRAWS)
    program(z[0], u[0])
    with threads() as pool:
        shares, means, within = zip(*pool.map(accumulate, np.array_split(chosen, BATCHES)), strict=True)
        few = evenly(len(z), FORECAST_DRAWS)
        expected = reduce(np.add, pool.map(predict, few)) / len(few)
    depth = layout.collect(np.sum(shares, 0))
    variance = np.concatenate(means).var(0) + np.sum(within, 0).clip(0) / len(chosen) / blocks**2
    return Pointwise(depth / depth.sum(0), expected, variance)
