"""Results in words."""

from typing import Any

import pandas as pd

from foreplan.reporting.planning_sentences import is_flexible, planning_sentences

SYMBOLS = {"beta": "β", "theta": "θ", "kappa": "κ", "alpha": "α", "lapse": "the lapse probability"}
MEANINGS = {
    "breadth": "the weight of unlikely outcomes (0: pruning, 1: in full)",
    "kappa": "the discounting of uncertain actions",
    "alpha": "the learning rate",
    "late": "the rise of log β with each step",
    "surprise": "the change in log β after a miss",
    "sticky": "the pull to repeat the last action",
    "loss": "the weight of losses against gains",
    "patience": "the discount of each further step",
    "aversive": "the discount of what lies beyond a large loss",
    "commit": "the chance that a plan is made once and used up",
    "lapse": "of a random choice",
}


def effect_sentence(row: Any) -> str:
    """One row of the effects table. It claims a direction only if the interval excludes zero."""
    name, depth = SYMBOLS.get(row.outcome, row.outcome), row.outcome == "depth"
    subject, unit, words = name, " steps" * depth, ("shallower", "deeper") if depth else ("lower", "higher")
    level, reference, term = row.level, row.reference, row.term
    if ") at " in level and ":" in term:
        (contrast, _, level), reference = level.rpartition(") at "), reference.rpartition(") at ")[2]
        inner, _, term = term.rpartition(":")
        subject, words = f"the effect of {inner.replace(':', ' × ')} {contrast}) on {name}", ("lower", "higher")
    numeric, interval = level.startswith("half an sd"), f"95% interval {row.low:+.2f} to {row.high:+.2f}"
    if row.low > 0 or row.high < 0:
        where = f"for each standard deviation of {term}" if numeric else f"for {term} {level} than for {reference}"
        sentence = f"{subject} is {abs(row.estimate):.2f}{unit} {words[int(row.estimate > 0)]} {where} ({interval})."
    else:
        where = f"change with {term}" if numeric else f"differ for {term} {level} against {reference}"
        sentence = f"{subject} does not clearly {where}: {row.estimate:+.2f}{unit}{' per sd' * numeric} ({interval})."
    if hasattr(row, "lowest") and getattr(row, "models", 2) > 1:
        sentence += f" The fitted models give {row.lowest:+.2f} to {row.highest:+.2f}."
        if hasattr(row, "clear_in"):
            sentence = sentence[:-1] + f", and it is clear in {row.clear_in} of {row.models}."
        if row.model_dependent:
            sentence += " It is model-dependent: they disagree about its sign, or about whether it is clear."
    return sentence[0].upper() + sentence[1:] if sentence.startswith(("depth ", "the ")) else sentence


def winner_sentence(comparison: pd.DataFrame) -> str:
    winner, others = comparison.iloc[0], comparison.iloc[1:]
    if others.empty:
        return f"Only {winner.strategy} was fitted, so these results assume that strategy."
    if others["tied"].any():
        why = (
            "the simplest"
            if winner.parameters < others["parameters"][others["tied"]].min()
            else "the best of the simplest"
        )
        names = " or ".join(others["strategy"][others["tied"]])
        return (
            f"The data cannot separate {winner.strategy} from {names}. Results are those of {winner.strategy}, {why}."
        )
    second = others.iloc[0]
    return (
        f"The {'model' if is_flexible(winner.strategy) else 'strategy'} {winner.strategy} "
        f"explains the choices best, ahead of {second.strategy} by "
        f"{-second.elpd_diff:.0f} elpd (standard error {second.elpd_diff_se:.0f})."
    )


def findings(
    comparison: pd.DataFrame, participants: pd.DataFrame, effects: pd.DataFrame, population: pd.DataFrame
) -> list[str]:
    """What a run found, by its winner, and how people plan."""
    planning = planning_sentences(comparison, population, effects)
    people, effects = (table[table["strategy"] == comparison["strategy"].iloc[0]] for table in (participants, effects))
    lines = [winner_sentence(comparison), depth_sentence(people)]
    lines += map(effect_sentence, effects[effects["outcome"] == "depth"].itertuples())
    lines += planning
    if people["at_chance"].any():
        names = ", ".join(people["participant"][people["at_chance"]])
        lines.append(f"At chance, so that their depth means little (--drop-at-chance leaves them out): {names}.")
    return lines


def depth_sentence(participants: pd.DataFrame) -> str:
    depth = participants["depth"]
    if len(depth) == 1:
        return f"The participant looks {depth.iloc[0]:.2f} steps ahead on average."
    return (
        f"The {len(depth):,} participants look {depth.mean():.2f} steps ahead on average, "
        f"ranging from {depth.min():.2f} to {depth.max():.2f}."
    )
