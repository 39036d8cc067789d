"""The hierarchical prior.

Each participant has a vector z of independent normal entries: a level for each parameter, and a slope for each column
that varies within participants. The mean of an entry is a regression on participant-level columns. A parameter's value
in a block is the sum of its entries, each times that block's column, plus the block's intercept for depth.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foreplan.agents import Agent, Parameter, Prior
from foreplan.agents.arrays import Array, compact, total
from foreplan.errors import InputError, unknown
from foreplan.model.formula import Term, term_name
from foreplan.model.layout import Layout, distinct_blocks
from foreplan.model.predictors import term_labels
from foreplan.model.regression import Regression

EFFECT_PRIOR = Prior(0, 1, 0.5)
"""Of every coefficient, and of the spread of every slope."""
BLOCK_PRIOR = Prior(0, 0, 1)
SHARED_BLOCKS = 0.1
"""Participants share blocks if at least this part of all played blocks was played by someone else too."""


class Entry(NamedTuple):
    """An entry of z: a parameter's level (the empty term), or its slope on one column of a term."""

    name: str
    parameter: Parameter
    term: Term
    column: int


class Coefficient(NamedTuple):
    """The weight of one column of a participant-level term on the mean of an entry."""

    name: str
    entry: int
    term: Term
    column: int
    prior: Prior
    group: str | None


class Spread(NamedTuple):
    name: str
    scale: float
    group: str | None


@dataclass(frozen=True, eq=False)
class Population:
    """`design` has axes (coefficient, participant); `spread_of` (entry, participant) indexes `spreads`.

    `block_of` gives each played block its intercept, or is None if there are none. Their spread is the last.
    """

    agent: Agent
    regression: Regression
    entries: tuple[Entry, ...]
    coefficients: tuple[Coefficient, ...]
    spreads: tuple[Spread, ...]
    design: np.ndarray
    spread_of: np.ndarray
    block_of: np.ndarray | None

    @property
    def intercepts(self) -> int:
        return 0 if self.block_of is None else int(self.block_of.max()) + 1

    def block_column(self, entry: Entry) -> np.ndarray:
        return self.regression.columns(entry.term)[:, entry.column]


class Exposure(NamedTuple):
    """How z and the block intercepts reach the parameters. Arrays broadcast to (participant, slot)."""

    agent: Agent
    owner: tuple[Parameter, ...]
    column: tuple[Array, ...]
    block: Array | None


def expose(population: Population, layout: Layout) -> Exposure:
    columns = tuple(compact(layout.spread(population.block_column(entry))) for entry in population.entries)
    block = None if population.block_of is None else compact(layout.spread(population.block_of))
    return Exposure(population.agent, tuple(entry.parameter for entry in population.entries), columns, block)


def linear_predictors(exposure: Exposure, z: Array, u: Array) -> dict[Parameter, Array]:
    """Every parameter on its unconstrained scale, from z (entry, ...), which gains a last axis, and the intercepts."""
    agent = exposure.agent
    linear = {
        parameter: total(
            [z[k][..., None] * exposure.column[k] for k, own in enumerate(exposure.owner) if own == parameter]
        )
        for parameter in agent.parameters
    }
    if exposure.block is not None:
        for parameter in agent.depth_odds:
            linear[parameter] = linear[parameter] + intercept_weight(agent, parameter) * u[exposure.block]
    return linear


def parameter_values(xp: Any, exposure: Exposure, z: Array, u: Array) -> dict[str, Array]:
    return {parameter.name: parameter.natural(xp, x) for parameter, x in linear_predictors(exposure, z, u).items()}


def intercept_weight(agent: Agent, parameter: Parameter) -> int:
    """How many times a block's intercept enters a parameter: d - 1 for depth d, counting in places along the depths."""
    return agent.depth_odds.index(parameter) + 1 if parameter in agent.depth_odds else 0


def _prior(priors: Mapping[str, Prior], parameter: Parameter, term: Term) -> tuple[str, Prior]:
    """The name under which a user can replace a term's prior, and the prior in force."""
    name = f"{parameter.entry}:{term_name(term)}" if term else parameter.entry
    return name, priors.get(name, priors.get("effects", EFFECT_PRIOR) if term else parameter.prior)


def prior_names(agent: Agent, regression: Regression) -> list[str]:
    terms = ((parameter, term) for parameter in agent.parameters for term in ((), *regression.terms(agent, parameter)))
    return [*(_prior({}, parameter, term)[0] for parameter, term in terms), "effects", "block"]


def check_priors(given: Mapping[str, Sequence[float] | float], names: list[str]) -> dict[str, Prior]:
    """The user's replacements, which must be among the `prior_names`."""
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


def make_population(agent: Agent, regression: Regression, priors: Mapping[str, Prior], per_group: bool) -> Population:
    """Lay out the entries, coefficients and spreads. With `per_group`, each group is a population of its own."""
    blocks = regression.study.blocks
    first = np.flatnonzero(~blocks["participant"].duplicated())
    groups: dict[str | None, np.ndarray] = {None: np.ones(len(first), bool)}
    if per_group and "group" in blocks:
        groups = {name: blocks["group"].to_numpy()[first] == name for name in sorted(blocks["group"].unique())}
    entries: list[Entry] = []
    coefficients: list[Coefficient] = []
    spreads: dict[Spread, int] = {}
    design, spread_of = [], []
    for parameter in agent.parameters:
        terms = ((), *regression.terms(agent, parameter))
        for slope in (term for term in terms if regression.within(term) == term):
            spread_name, own = _prior(priors, parameter, slope)
            crossings = [term for term in terms if regression.within(term) == slope]
            for column, label in enumerate(term_labels(slope, regression.predictors)):
                entries.append(Entry(":".join([parameter.entry, *label]), parameter, slope, column))
                spread_of.append(np.zeros(len(first), int))
                for group, members in groups.items():
                    spread_of[-1][members] = spreads.setdefault(Spread(spread_name, own.sd, group), len(spreads))
                    for whole in crossings:
                        term, prior = tuple(v for v in whole if v not in slope), _prior(priors, parameter, whole)[1]
                        for index, suffix in enumerate(term_labels(term, regression.predictors)):
                            name = ":".join([entries[-1].name, *suffix])
                            coefficients.append(Coefficient(name, len(entries) - 1, term, index, prior, group))
                            design.append(regression.columns(term)[first, index] * members)
    block_of = _intercepts(regression) if agent.depth_odds else None
    if block_of is not None:
        spreads[Spread("block", priors.get("block", BLOCK_PRIOR).sd, None)] = len(spreads)
    arrays = np.array(design), np.array(spread_of), block_of
    return Population(agent, regression, tuple(entries), tuple(coefficients), tuple(spreads), *arrays)


def block_means(block_of: np.ndarray, column: np.ndarray) -> tuple[np.ndarray, float]:
    """A column's mean in each distinct block, and the part of its sum of squares that those means account for."""
    means = np.bincount(block_of, column) / np.bincount(block_of)
    return means, float(np.square(means[block_of]).sum() / np.square(column).sum())


def _intercepts(regression: Regression) -> np.ndarray | None:
    """Number the distinct blocks if participants share them and some predictor varies over them."""
    if not regression.predictors:
        return None
    block_of = distinct_blocks(regression.study)
    players = pd.Series(pd.factorize(regression.study.blocks["participant"])[0]).groupby(block_of).nunique().to_numpy()
    if (players[block_of] > 1).mean() < SHARED_BLOCKS:
        return None
    for variable, predictor in regression.predictors.items():
        columns = regression.columns((variable,))
        # A group or session varies over blocks too, if its levels play different designs.
        if predictor.by_block or any(block_means(block_of, column - column.mean())[1] > 0.1 for column in columns.T):
            return block_of
    return None
