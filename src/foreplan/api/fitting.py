"""From a study to a fit."""

import platform
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib import import_module
from importlib.metadata import version
from threading import Thread

import numpy as np

from foreplan.analysis.fitted import fit_model
from foreplan.analysis.order import order_notes
from foreplan.analysis.verdict import convergence
from foreplan.api.progress import progress_bar
from foreplan.api.results import FORMAT, Fit
from foreplan.data import Study
from foreplan.errors import InputError, require_whole, unknown
from foreplan.inference.diagnostics import StoppingRule
from foreplan.model.hierarchy import make_model
from foreplan.model.population import prior_names
from foreplan.model.regression import make_regression
from foreplan.planning import Prior, Strategy, make_agent

LIBRARIES = ("foreplan", "jax", "jaxlib", "numpy", "pandas", "arviz-stats")


def fit(
    study: Study,
    strategy: str | Strategy = "discounted-pruning",
    formula: str | Sequence[str] | None = None,
    *,
    depth_rule: str | None = None,
    discount_scope: str | None = None,
    lapse: bool = False,
    max_depth: int | None = None,
    as_published: bool = False,
    prior: Mapping[str, Sequence[float] | float] | None = None,
    chains: int = StoppingRule.chains,
    min_ess: float = StoppingRule.min_ess,
    max_r_hat: float = StoppingRule.max_r_hat,
    max_draws: int = StoppingRule.max_draws,
    seed: int = 0,
    progress: bool | None = None,
) -> Fit:
    """Fit the hierarchical model to a study from `foreplan.read`. Look at `converged` before using the result.

    `strategy` may name a variant, such as "pruning+spent+lapse". `formula` is one or several like "depth ~ group"; by
    default depth depends on the task's condition, the group and the session. `prior` maps an entry such as "log_beta"
    to (mean, sd of the mean, scale of the spread). Chains run until every population parameter and effect has
    `min_ess` and `max_r_hat`, or until each has `max_draws` draws. The same `seed` gives the same numbers.
    """
    began = time.perf_counter()
    if not isinstance(study, Study):
        raise InputError(f"fit needs a study from foreplan.read, not a {type(study).__name__}.")
    rule = StoppingRule(chains, min_ess, max_r_hat, max_draws)
    formulas = [formula] if isinstance(formula, str) else list(formula or ())
    if as_published:
        if formulas or depth_rule not in (None, "independent") or discount_scope not in (None, "choice"):
            raise InputError("--as-published fixes the formula, the depth rule and the discount scope. Leave them out.")
        formulas, depth_rule, discount_scope = ["depth ~ 1"], "independent", "choice"
        if "group" in study.blocks:
            study = study.without(dict.fromkeys(study.blocks["participant"][study.blocks["group"].isna()], "no group"))
    horizon = int(study.trials["steps"].max())
    agent = make_agent(
        study.task,
        strategy,
        horizon,
        depth_rule=depth_rule,
        discount_scope=discount_scope,
        lapse=lapse,
        max_depth=max_depth,
    )
    if not agent.strategy.plans:
        raise InputError(f"The strategy {agent.name} has no depth and no parameters, so there is nothing to fit.")
    regression = make_regression(study, formulas, [parameter.name for parameter in agent.choice_parameters])
    priors = _priors(prior or {}, prior_names(agent, regression))
    model = make_model(agent, regression, priors, per_group=as_published)

    # The diagnostics take a second to import, which can pass while the model compiles.
    Thread(target=import_module, args=["arviz_stats.base"]).start()
    with progress_bar(agent.name, progress) as report:
        fitted = fit_model(model, rule, require_whole("seed", seed, 0), report)

    study, record = regression.study, convergence(fitted, rule)
    options = {
        "strategy": agent.strategy.name,
        "formula": formulas,
        "depth_rule": agent.depth_rule,
        "discount_scope": agent.discount_scope,
        "lapse": agent.lapse,
        "max_depth": max_depth,
        "as_published": as_published,
        "prior": {name: list(own) for name, own in priors.items()},
    }
    run = {
        "format": FORMAT,
        "converged": record["converged"],
        "task": study.task.name,
        "participants": len(study.participants),
        "models": [record],
        "left_out": [own._asdict() for own in study.left_out],
        "notes": [*study.notes, *regression.notes],
        "confounds": order_notes(regression),
        "options": {**study.options, **options, **asdict(rule)},
        "seed": int(seed),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
        "inputs": dict(study.inputs),
        "timings": {"fit": round(time.perf_counter() - began, 3)},
    }
    return Fit(run, {"trials": study.trials}, {}, [fitted])


def _priors(given: Mapping[str, Sequence[float] | float], names: list[str]) -> dict[str, Prior]:
    priors = {}
    for name, numbers in given.items():
        if name not in names:
            raise unknown("prior", name, names)
        own = np.ravel(numbers).tolist()
        own = [0, 1, *own] if name == "block" else own
        if len(own) != len(Prior._fields) or not np.isfinite(own).all() or min(own[1:]) <= 0:
            form = (
                "one positive scale"
                if name == "block"
                else "a mean, its positive sd, and a positive scale for the spread"
            )
            raise InputError(f"The prior of {name} needs {form}, not {numbers}.")
        priors[name] = Prior(*map(float, own))
    return priors
