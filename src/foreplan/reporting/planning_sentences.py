"""How people plan, in plain words, from the population of the flexible model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from foreplan.agents.parameters import KAPPA

NOTICEABLE = 0.95
"""An action that succeeds half the time is said to be discounted if it keeps less than this part of its value."""


def is_flexible(strategy: str) -> bool:
    return strategy.partition("+")[0] == "flexible"


def planning_sentences(comparison: pd.DataFrame, population: pd.DataFrame, effects: pd.DataFrame) -> Iterator[str]:
    """Nothing, unless `flexible` was fitted."""
    flexible = comparison["strategy"].map(is_flexible)
    if not flexible.any():
        return
    name, named = comparison["strategy"][flexible].iloc[0], comparison[~flexible]
    rows = {(row.parameter, row.statistic): row for row in population[population["strategy"] == name].itertuples()}
    if mean := rows.get(("breadth", "mean")):
        sd = rows.get(("breadth", "sd"))
        spread = f" People of one group differ in that by an sd of {100 * sd.estimate:.0f} points." if sd else ""
        yield (
            f"In planning, unlikely outcomes get {mean.estimate:.0%} of their true weight (95% interval {mean.low:.0%} "
            f"to {mean.high:.0%}), where 0% is pruning and 100% is planning in full.{spread}"
        )
        for row in effects[(effects["strategy"] == name) & (effects["outcome"] == "breadth")].itertuples():
            numeric = row.level.startswith("half an sd")
            who = (
                f"with each standard deviation of {row.term}"
                if numeric
                else f"for {row.term} {row.level} against {row.reference}"
            )
            verb = "differs" if row.low > 0 or row.high < 0 else "does not clearly differ"
            size = f"{100 * row.estimate:+.0f} points ({100 * row.low:+.0f} to {100 * row.high:+.0f})"
            yield f"That weight {verb} {who}: {size}."
    if (kappa := rows.get((KAPPA.entry, "mean"))) and (
        kept := 1 / (1 + KAPPA.natural(np, kappa.estimate))
    ) < NOTICEABLE:
        yield f"Besides, a typical person counts an action that succeeds half the time at {kept:.0%} of its value."
    if not named.empty and is_flexible(comparison["strategy"].iloc[0]):
        yield f"Of the named strategies, {named['strategy'][named['elpd'].idxmax()]} comes closest."
    if first := rows.get(("quirk_first", "sd")):
        later = rows.get(("quirk_later", "sd"))
        yield (
            "People who meet the same situation lean the same way, for reasons that the model lacks, by about "
            f"{first.estimate:.1f} logits at a first step{f' and {later.estimate:.1f} later' if later else ''}. "
            "The results allow for these quirks."
        )
