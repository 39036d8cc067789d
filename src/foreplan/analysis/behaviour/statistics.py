"""Which classical tests a study allows, and their table."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from foreplan.analysis.behaviour.breakdowns import OVERALL, Breakdown, Factor, People, typed_table
from foreplan.analysis.behaviour.classical import Result, friedman, mixed_anova, spearman, wilcoxon
from foreplan.analysis.behaviour.measures import FIFTH
from foreplan.data import Study
from foreplan.data.questionnaires.debriefing import QUESTIONS
from foreplan.data.tables.trials import known_columns

COLUMNS = dict.fromkeys(("test", "measure", "design", "term", "level", "reference"), "str")
COLUMNS |= dict.fromkeys(("statistic", "df1", "df2", "epsilon", "p", "p_adjusted"), "float") | {"effect": "str"}
COLUMNS |= dict.fromkeys(("effect_size", "estimate", "low", "high"), "float") | {"n": "int"}
BETWEEN = ("group", "risk_attitude")


def statistics_table(
    study: Study, people: People, repeated: Sequence[Breakdown], against_zero: Sequence[Breakdown]
) -> pd.DataFrame:
    """Compare the levels and groups of each of `repeated`, and correlate the overall ones."""
    stated = {name: people.constant(study.blocks[name]) for name in BETWEEN if name in study.blocks}
    between = [Factor.of(name, values) for name, values in stated.items() if values is not None]
    rows = [row for breakdown in repeated for row in _comparisons(_observed(breakdown), between)]
    rows += _correlations(study, people, [breakdown for breakdown in repeated if breakdown.by == OVERALL])
    for breakdown in against_zero:
        for level, values in zip(breakdown.levels, breakdown.values.T, strict=True):
            if result := wilcoxon(values):
                rows.append(result | {"measure": breakdown.measure, "term": breakdown.by, "level": level})
    return typed_table(rows, COLUMNS)


def _observed(breakdown: Breakdown) -> Breakdown:
    """Without the levels at which fewer than two people have a value."""
    kept = np.flatnonzero(np.isfinite(breakdown.values).sum(0) > 1)
    return breakdown._replace(levels=tuple(breakdown.levels[index] for index in kept), values=breakdown.values[:, kept])


def _comparisons(breakdown: Breakdown, between: Sequence[Factor]) -> Iterator[Result]:
    labels, count = {"measure": breakdown.measure, "term": breakdown.by}, len(breakdown.levels)
    if count < (1 if breakdown.by == OVERALL else 2):
        return
    if result := friedman(breakdown.values):
        yield result | labels
    pairs = [(0, count - 1)] if breakdown.by == FIFTH else list(combinations(range(count), 2))
    for reference, level in pairs:
        if result := wilcoxon(breakdown.values[:, level] - breakdown.values[:, reference]):
            pair = {"level": breakdown.levels[level], "reference": breakdown.levels[reference]}
            yield result | labels | pair | {"p_adjusted": min(1.0, result["p"] * len(pairs))}
    for factor in between:
        terms = {"between": factor.name, "within": breakdown.by, "interaction": f"{factor.name}:{breakdown.by}"}
        design = factor.name if breakdown.by == OVERALL else f"{factor.name} * {breakdown.by}"
        for term, result in mixed_anova(breakdown.values, factor.codes).items():
            yield result | labels | {"term": terms[term], "design": design}


def _correlations(study: Study, people: People, overall: Sequence[Breakdown]) -> Iterator[Result]:
    """Each measure with the later ones, and with every score or named number that describes a participant."""
    skipped = [*known_columns(study.task), "start", *study.unnamed, *(f"right_{question}" for question in QUESTIONS)]
    blocks = study.blocks.drop(columns=skipped, errors="ignore").select_dtypes("number")
    constant = {str(name): people.constant(column) for name, column in blocks.items()}
    covariates = [
        (name, column.to_numpy(float, na_value=np.nan)) for name, column in constant.items() if column is not None
    ]
    measures = [(breakdown.measure, breakdown.values[:, 0]) for breakdown in overall]
    for index, (measure, values) in enumerate(measures):
        for term, other in (*measures[index + 1 :], *covariates):
            if result := spearman(values, other):
                yield result | {"measure": measure, "term": term}
