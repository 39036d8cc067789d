"""The checks of the model, in words: its predictions, its priors, and response times that it never saw."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from foreplan.reporting.effect_sentences import Contrast
from foreplan.reporting.view import CONTRAST, Results, where
from foreplan.reporting.vocabulary import CHECKED, counted, listing, symbol

MOST_NAMED = 3
LARGE_SHIFT = 0.5
"""In posterior standard deviations."""
MOST_PARTICIPANTS = 12


class Check(NamedTuple):
    """`passed` is None for what informs, and neither passes nor fails."""

    topic: str
    passed: bool | None
    text: str


def model_checks(results: Results) -> list[Check]:
    return [*_predictions(results), *_priors(results), *_timing(results), *_at_chance(results)]


def scope_of(row: Any) -> str:
    """Whom a row of the predictive checks is about. Empty for everyone."""
    parts = {"group": row.group, "condition": row.condition}
    return ", ".join(f"{name} {level}" for name, level in parts.items() if pd.notna(level))


def place_of(row: Any) -> str:
    """Where to find one of the worst situations."""
    block = f" of {row.participant}'s block {row.block:.0f}" if pd.notna(row.block) else ""
    condition = f" ({row.condition})" if pd.notna(row.condition) and not block else ""
    return f"state {row.state} at step {row.step}{block}{condition}"


def _predictions(results: Results) -> Iterator[Check]:
    if not len(checks := results.of_winner("predictive-checks")):
        return
    misses = checks[checks["miss"]]
    if misses.empty:
        text = f"Studies simulated from the model match the real one in all {len(checks)} comparisons."
    else:
        distance = (misses["observed"] - misses["predicted"]).abs() / (misses["high"] - misses["low"])
        worst = misses.loc[distance.sort_values(ascending=False).index].drop_duplicates(["measure", "statistic"])
        text = (
            f"Studies simulated from the model miss the real one in {len(misses)} of {len(checks)} comparisons, most "
            f"of all in {listing(map(_miss, worst.head(MOST_NAMED).itertuples()))}."
        )
    situations = results.of_winner("worst-situations")
    passed: bool | None = misses.empty
    if len(situations) and len(failed := situations[situations["miss"]]):
        row, quirks = next(failed.itertuples()), bool(results.models[0].get("quirks"))
        passed = None if passed and not quirks else passed
        opening = "The quirks make up for the strategy, which" if quirks else "The strategy"
        text += (
            f" {opening} fails worst in {place_of(row)}: “{row.action}” was chosen {row.observed:.0%} of the time, "
            f"where it predicts {row.predicted:.0%}."
        )
    yield Check("Predictions", passed, text)


def _miss(row: Any) -> str:
    what = f"{'how much people differ in ' * (row.statistic == 'sd')}{CHECKED.get(row.measure, row.measure)}"
    scope, unit = scope_of(row), "%" if row.statistic == "mean" else " points"
    return f"{what} ({f'{scope}: ' * bool(scope)}{row.observed:.1f}{unit} observed, {row.predicted:.1f} predicted)"


def _priors(results: Results) -> Iterator[Check]:
    if not len(rows := results.of_winner("prior-sensitivity")):
        return
    main = results.main_effects.merge(where(rows, kind="effect"), on=CONTRAST) if not results.alone else rows.head(0)
    sensitive, rest = main[main["sensitive"]], int(rows["sensitive"].sum() - main["sensitive"].sum())
    others = f"{rest} of {counted(len(rows) - len(main), 'estimate')}"
    if main.empty:
        text = (
            f"The priors have a noticeable influence on {others}."
            if rest
            else "No estimate is sensitive to the priors."
        )
        yield Check("Priors", None if rest else True, text)
        return
    text = f"No effect on {results.measure} is sensitive to the priors"
    if len(sensitive):
        moves = (
            f"from {row.estimate:+.2f} to {row.estimate + row.shift * row.se:+.2f} ({Contrast.of(row).label})"
            for row in sensitive.itertuples()
        )
        text = (
            f"The priors have some influence on {counted(len(sensitive), 'effect')} on {results.measure}: priors of "
            f"twice the weight would move {'it' if len(sensitive) == 1 else 'them'} {listing(moves, most=MOST_NAMED)}"
        )
    matters = bool((sensitive["shift"].abs() > LARGE_SHIFT).any())
    passed = False if matters else None if len(sensitive) else True
    yield Check("Priors", passed, f"{text}.{f' Elsewhere they influence {others}.' * bool(rest)}")


def _timing(results: Results) -> Iterator[Check]:
    """By the strictest comparison that the study allows."""
    if not len(rows := results.of_measured("depth-timing")):
        return
    row = next(rows.tail(1).itertuples())
    models = where(results.table("depth-timing"), comparison=row.comparison)
    longer, shorter = int((models["low"] > 0).sum()), int((models["high"] < 0).sum())
    size = f"mean correlation {row.estimate:+.3f}" + f", 95% interval {row.low:+.3f} to {row.high:+.3f}" * pd.notna(
        row.low
    )
    if len(models) > 1:
        size += f"; the {len(models)} models give {models['estimate'].min():+.3f} to {models['estimate'].max():+.3f}"
    if len(models) in (longer, shorter):
        claim = f"take {'longer' if longer else 'less time'} to plan"
    elif longer or shorter:
        claim = "take longer or not depending on the model, so this check neither supports nor refutes it"
    else:
        claim = "do not clearly take longer to plan"
    passed = True if longer == len(models) else False if shorter == len(models) else None
    yield Check(
        "Response times", passed, f"The model never saw response times. Blocks that it calls deeper {claim} ({size})."
    )


def _at_chance(results: Results) -> Iterator[Check]:
    people = results.of_winner("participants")
    if len(names := people["participant"][people["at_chance"]]):
        rule = "guessing" if results.options["as_published"] else "a mere preference for one key"
        text = f"no model predicts their choices clearly better than {rule}, so their estimates mean little."
        if results.alone:
            yield Check("Participants", False, f"The participant is at chance: {text}")
        else:
            who = f"{counted(len(names), 'participant')} ({listing(names, most=MOST_PARTICIPANTS)})"
            advice = "They are included; --drop-at-chance leaves them out."
            if {"beta", "lapse"} <= set(results.parameters):
                advice += " Either a low β or many lapses can explain them, so do that before you interpret those two."
            yield Check("Participants", False, f"{who} {'is' if len(names) == 1 else 'are'} at chance: {text} {advice}")


def correlation_sentences(results: Results) -> Iterator[str]:
    """Between people's parameters."""
    if not len(pairs := results.of_winner("parameter-correlations")):
        return
    clear = [
        f"{symbol(row.first)} and {symbol(row.second)} "
        f"(r = {row.estimate:+.2f}, 95% interval {row.low:+.2f} to {row.high:+.2f})"
        for row in pairs[pairs["clear"]].itertuples()
    ]
    said = f"these go together: {listing(clear, most=2 * MOST_NAMED)}" if clear else "none clearly goes together"
    yield f"Of {counted(len(pairs), 'pair')} of parameters, {said}{'' if clear else ' over participants'}."
