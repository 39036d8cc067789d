"""A fit with the groups that ArviZ needs for cross-validation and predictive plots. They are too large to store."""

from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Any

import numpy as np

from foreplan.agents.parts import Summand
from foreplan.analysis.assessment.measures import Measures
from foreplan.analysis.assessment.replicas import Replicas
from foreplan.analysis.assessment.sensitivity import log_priors
from foreplan.analysis.estimated import Estimated
from foreplan.applying.outputs import FitSource
from foreplan.errors import require_whole
from foreplan.fitting.arguments import Folder
from foreplan.fitting.results import reopen
from foreplan.folders import require_free, staged
from foreplan.model.simulation import Course
from foreplan.tasks import Task

if TYPE_CHECKING:
    import xarray as xr

DRAWS, SIMULATIONS = 1000, 100
MOST_NUMBERS = 500_000_000
"""In one array of draws by blocks: 2 GB."""


def to_arviz(
    fit: FitSource,
    *,
    task: str | Task | None = None,
    strategy: str | Summand | None = None,
    draws: int = DRAWS,
    simulations: int = SIMULATIONS,
    seed: int = 0,
    out: Folder = None,
    overwrite: bool = False,
) -> Any:
    """One model of a fit, ready for `az.loo`, `az.compare`, `az.psense` and ArviZ's predictive plots.

    `fit` is a fit or its folder. `strategy` picks one of its models, by default the winner. Name a `task` or strategy
    of your own again, as for the fit. The chains are thinned to at most so many `draws` in all, each with the log
    likelihood of every block. From `simulations` of them the study is played again. With `out`, it is saved there.

    The result is an xarray `DataTree`, or an `InferenceData` if an ArviZ older than 1.0 is installed, which needs that.
    """
    tree = arviz_tree(fit, task, strategy, draws, simulations, seed, out, overwrite)
    if not _has_old_arviz():
        return tree
    return import_module("arviz").InferenceData(**{name: group.to_dataset() for name, group in tree.children.items()})


def _has_old_arviz() -> bool:
    try:
        return version("arviz").startswith("0.")
    except PackageNotFoundError:
        return False


def arviz_tree(
    fit: FitSource,
    task: str | Task | None,
    strategy: str | Summand | None,
    draws: int,
    simulations: int,
    seed: int,
    out: Folder,
    overwrite: bool,
) -> "xr.DataTree":
    import xarray as xr

    estimated, _, contents, sources = reopen(fit, task, strategy)
    blocks, name, file = estimated.study.blocks, estimated.agent.name, f"{estimated.agent.name}-arviz.nc"
    chains, length = (estimated.posterior.sizes[axis] for axis in ("chain", "draw"))
    draws = require_whole("draws", draws, 4 * chains, MOST_NUMBERS // len(blocks))
    simulations, seed = require_whole("simulations", simulations, 1), require_whole("seed", seed, 0)
    if out is not None:
        require_free(out, [file], overwrite, inputs=sources)
    kept = np.linspace(0, length - 1, min(draws // chains, length)).round().astype(int)
    groups = {
        title: group.to_dataset().isel(draw=kept).assign_coords(draw=np.arange(len(kept)))
        for title, group in contents.posteriors[name].children.items()
    }
    estimated, both = Estimated(estimated.model, groups["posterior"]), ("chain", "draw")
    where = {"chain": np.arange(chains), "draw": np.arange(len(kept))}
    terms = _log_likelihoods(estimated).reshape(chains, len(kept), -1)
    groups["log_likelihood"] = xr.Dataset({"choices": ((*both, "block"), terms)}, where | {"block": blocks.index})
    priors = log_priors(estimated)[1]
    groups["log_prior"] = xr.Dataset({"population": (both, priors.sum(-1))}, where)
    described = {key: blocks[key].to_numpy(object if key != "block" else int) for key in estimated.study.block_key}
    groups["constant_data"] = xr.Dataset(
        {f"{key}_of_block": ("block", values) for key, values in described.items()}, {"block": blocks.index}
    )

    tree = xr.DataTree.from_dict(groups | _predictive_groups(estimated, simulations, np.random.default_rng(seed)))
    tree.attrs["strategy"] = name
    if out is not None:
        with staged(out, [file], overwrite, inputs=sources) as scratch:
            tree.to_netcdf(scratch / file, engine="h5netcdf")
    return tree


def _predictive_groups(estimated: Estimated, simulations: int, rng: np.random.Generator) -> "dict[str, xr.Dataset]":
    """The measures of the predictive checks, for each participant who always has a value."""
    import xarray as xr

    chains, length = (estimated.posterior.sizes[axis] for axis in ("chain", "draw"))
    replicas, each = Replicas(estimated), min(-(-simulations // chains), length)
    measures, played = Measures(replicas), np.linspace(0, length - 1, each).round().astype(int)
    people, names = estimated.model.layout.participant, np.array(estimated.study.participants, object)

    def by_person(course: Course) -> dict[str, np.ndarray]:
        sums = {
            key: [np.array([np.bincount(people, copy) for copy in part]) for part in ratio]
            for key, ratio in measures(course).items()
        }
        return {key: 100 * above / np.where(below > 1e-6, below, np.nan) for key, (above, below) in sums.items()}

    chosen = estimated.at(np.arange(chains).repeat(each), np.tile(played, chains))
    observed, simulated = by_person(replicas.observed), list(replicas.play(chosen, rng, by_person))
    real, replicated = {}, {}
    for key, (values,) in observed.items():
        copies, axis = np.concatenate([some[key] for some in simulated]), f"{key}_participant"
        known = ~np.isnan(values + copies).any(0)
        if known.any() and np.ptp(copies[:, known]) > 1e-9:
            real[key] = xr.DataArray(values[known], {axis: names[known]})
            replicated[key] = xr.DataArray(
                copies[:, known].reshape(chains, each, -1),
                {"chain": np.arange(chains), "draw": played, axis: names[known]},
            )
    return {"observed_data": xr.Dataset(real), "posterior_predictive": xr.Dataset(replicated)}


def _log_likelihoods(estimated: Estimated) -> np.ndarray:
    """Axes (draw, block)."""
    from foreplan.model.block_terms import block_terms

    model, draws = estimated.model, estimated.draws(MOST_NUMBERS)
    program, terms = block_terms(model), np.zeros((len(draws.z), len(model.layout.slot)), np.float32)
    for row, z, u in zip(terms, draws.z, draws.u, strict=True):
        row[:] = model.layout.collect(np.asarray(program(z, u)[0]))
    return terms
