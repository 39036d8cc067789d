"""Simulation-based calibration (Talts and colleagues, 2018): python validation/calibration.py [--studies N] [CASE ...]

Parameters are drawn from the prior, a study is simulated from them and fitted, and each true value is ranked among
its posterior draws. If the sampler is right, the ranks are uniform. Exits with status 1 if they are not.
"""

import argparse
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

import foreplan
from foreplan.agents import make_agent
from foreplan.analysis.fitted import fit_model
from foreplan.inference.diagnostics import StoppingRule
from foreplan.model.whole import Model, make_model
from foreplan.model.layout import lay_out
from foreplan.model.likelihood import depth_prior
from foreplan.model.population import Population, expose, parameter_values
from foreplan.model.regression import make_regression
from foreplan.simulation.agents import draw_index, play

RULE = StoppingRule(chains=2, min_ess=100, max_r_hat=1.05, max_draws=2000)
RANKED = 49
"""Draws among which a true value is ranked, evenly spaced so that they are nearly independent."""
LEVEL = 0.01
"""The chance that a right sampler fails a case, over all its tests."""


class Case(NamedTuple):
    task: str
    strategy: str
    formula: str
    participants: int = 10
    blocks: int = 30


CASES = {
    "plain": Case("noisy-jump", "discounted-pruning", "depth ~ 1"),
    "predictors": Case("noisy-jump", "discounted-pruning", "depth ~ noise * group"),
    "three-levels": Case("uncertain-planet", "pruning+spent+lapse", "depth ~ replanning"),
}


def draw_from_prior(population: Population, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    spreads = np.abs(rng.normal(0, [spread.scale for spread in population.spreads]))
    coefficients = np.array([rng.normal(own.prior.mean, own.prior.mean_sd) for own in population.coefficients])
    z = rng.normal(0, spreads[population.spread_of])
    for own, value, column in zip(population.coefficients, coefficients, population.design, strict=True):
        z[own.entry] += value * column
    return spreads, coefficients, z, rng.normal(0, spreads[-1], population.intercepts)


def watched(
    model: Model, spreads: np.ndarray, coefficients: np.ndarray, z: np.ndarray, u: np.ndarray
) -> dict[str, float]:
    """The population's parameters, one participant's, one block's, and the log likelihood, which sees them all."""
    population = model.population
    names = [f"sd of {own.name}" for own in population.spreads] + [own.name for own in population.coefficients]
    names += [f"{own.name} of one participant" for own in population.entries] + ["one intercept"] * bool(len(u))
    values = np.concatenate([spreads, coefficients, z[:, 0], u[:1]])
    return dict(zip(names, values, strict=True)) | {"log likelihood": model.log_likelihood(z, u).sum()}


def ranks(case: Case, studies: int, seed: int = 0) -> pd.DataFrame:
    """A row for each study: the rank of every watched quantity, and whether the fit converged."""
    design = foreplan.built_in_design(case.task).head(case.blocks)
    template = foreplan.simulate(case.task, "random", case.participants, design=design, effect={"group": 0}).study
    agent = make_agent(template.task, case.strategy, 3)

    def model_of(study: foreplan.Study) -> Model:
        return make_model(agent, make_regression(study, [case.formula], []), {})

    population = model_of(template).population
    exposure, rows = expose(population, lay_out(template, in_order=True)), []
    for index in range(studies):
        rng = np.random.default_rng([seed, index])
        truth = draw_from_prior(population, rng)
        values = parameter_values(np, exposure, *truth[2:])
        chances = np.stack(depth_prior(np, agent, values)[2], -1)
        depth = draw_index(rng, np.broadcast_to(chances, (case.participants, case.blocks, len(agent.depths)))) + 1
        trials = play(agent, design, template.participants, values, depth, rng)
        model = model_of(foreplan.read(trials.assign(group=template.trials["group"])))
        posterior = fit_model(model, RULE, index, lambda *_: None).posterior
        spaced = np.linspace(0, posterior.steps.size - 1, RANKED).astype(int)
        draws = (
            watched(model, *(part[at] for part in posterior.draws))
            for at in zip(*np.unravel_index(spaced, posterior.steps.shape), strict=True)
        )
        rows.append(
            (pd.DataFrame(draws) < pd.Series(watched(model, *truth))).sum().to_dict()
            | {"converged": posterior.converged}
        )
    return pd.DataFrame(rows)


def p_values(table: pd.DataFrame) -> pd.DataFrame:
    """Tests of each quantity's ranks: of their whole distribution, and of their distance from the middle."""
    uniform = (table + np.random.default_rng(0).random(table.shape)) / (RANKED + 1)
    tests = {"shape": uniform, "width": np.abs(2 * uniform - 1)}
    return pd.DataFrame(
        {name: stats.ks_1samp(own, stats.uniform.cdf).pvalue for name, own in tests.items()}, table.columns
    )


def passes(table: pd.DataFrame) -> bool:
    tests = p_values(table)
    return bool(tests.min(axis=None) > LEVEL / tests.size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--studies", type=int, default=200)
    options = parser.parse_args()
    print(
        "| case | studies | converged | tests | smallest p | bound | inside the central 92% | result |\n"
        + "|---" * 8
        + "|"
    )
    results = []
    for name in options.cases:
        table = ranks(CASES[name], options.studies)
        converged, tests = table.pop("converged").sum(), p_values(table)
        results.append(passes(table))
        inside = ((table >= 2) & (table <= RANKED - 2)).mean(axis=None)
        figures = f"{tests.size} | {tests.min(axis=None):.4f} | {LEVEL / tests.size:.5f} | {inside:.1%}"
        print(
            f"| {name} | {len(table)} | {converged} | {figures} | {'passes' if results[-1] else 'FAILS'} |", flush=True
        )
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
