"""Does each built-in part's parameter come back? python validation/parts.py [--studies N] [PART ...]

Agents play a built-in design with one part added to a strategy, and are fitted with the same. Values are compared on
the parameter's unconstrained scale. Exits with status 1 if a part fails.
"""

import argparse
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

import foreplan
from foreplan.agents import PARTS, make_agent
from foreplan.model.simulation import play
from foreplan.study_design.people import draw_values
from foreplan.tasks import NOISY_JUMP

TASK = NOISY_JUMP
LEAST_CORRELATION = 0.5


class Truth(NamedTuple):
    """The population's mean and spread of a part's parameter."""

    mean: float
    sd: float


TRUTHS = {
    "breadth": Truth(0.8, 0.3),
    "kappa": Truth(-3.5, 1.0),
    "late": Truth(0.25, 0.3),
    "surprise": Truth(-0.3, 0.4),
    "sticky": Truth(0.3, 0.5),
    "loss": Truth(0.3, 0.3),
    "patience": Truth(0.5, 1.0),
    "aversive": Truth(-0.5, 1.0),
    "commit": Truth(0.8, 0),
    "lapse": Truth(-2.2, 0.9),
}


def recovered(names: list[str], seed: int, participants: int = 40) -> pd.DataFrame:
    """A row for each of the parts, from one study of agents that have them all."""
    design, rng, strategy = foreplan.built_in_design(TASK), np.random.default_rng(seed), "+".join(["full", *names])
    agent = make_agent(TASK, strategy, 3)
    parameters = {name: PARTS[name].parameters[0] for name in names}
    true = {name: rng.normal(*TRUTHS[name], participants) for name in names}
    values = draw_values(agent.parameters, {}, participants, rng)
    values |= {name: parameter.natural(np, true[name]) for name, parameter in parameters.items()}
    blocks = pd.DataFrame({"participant": [f"p{number:03}" for number in range(participants)]}).merge(design, "cross")
    trials = play(agent, blocks, {name: np.repeat(value, len(design)) for name, value in values.items()}, rng).trials
    rule = {"chains": 2, "min_ess": 100, "max_r_hat": 1.05, "max_draws": 1000}
    fit = foreplan.fit(foreplan.read(trials), strategy, "depth ~ 1", seed=seed, progress=False, **rule)
    means = fit.population.query("statistic == 'mean'").set_index("parameter")
    people, rows = fit.posterior["posterior"]["z"].mean(("chain", "draw")), {}
    for name, parameter in parameters.items():
        rows[name] = means.loc[parameter.entry, ["estimate", "se", "low", "high"]].to_dict()
        r = np.corrcoef(true[name], people.sel(entry=parameter.entry))[0, 1] if TRUTHS[name].sd else np.nan
        rows[name] |= {"truth": TRUTHS[name].mean, "correlation": r, "converged": fit.converged}
    return pd.DataFrame(rows.values(), list(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--studies", type=int, default=10)
    options = parser.parse_args()
    print("| part | truth | mean estimate | interval holds the truth | correlation over people | converged | result |")
    print("|---" * 7 + "|")
    results = []
    for name in options.parts:
        table = pd.concat(recovered([name], 1000 * list(PARTS).index(name) + seed) for seed in range(options.studies))
        covered, r = table["truth"].between(table["low"], table["high"]).sum(), table["correlation"].mean()
        results.append(stats.binom.cdf(covered, len(table), 0.95) > 0.005 and not r < LEAST_CORRELATION)
        figures = f"{table['estimate'].mean():.2f} | {covered} of {len(table)} | {r:.2f} | {table['converged'].sum()}"
        print(f"| `{name}` | {TRUTHS[name].mean} | {figures} | {'passes' if results[-1] else 'FAILS'} |", flush=True)
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
