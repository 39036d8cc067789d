"""Results in words."""

from typing import Any

import pandas as pd

SYMBOLS = {"beta": "β", "theta": "θ", "kappa": "κ", "alpha": "α", "lapse": "the lapse probability"}


def effect_sentence(row: Any) -> str:
    """One row of the effects table."""
    name, depth = SYMBOLS.get(row.outcome, row.outcome), row.outcome == "depth"
    size = f"{abs(row.estimate):.2f}{' steps' * depth}"
    more = ("deeper" if row.estimate > 0 else "shallower") if depth else ("higher" if row.estimate > 0 else "lower")
    if " at " in row.level and ":" in row.term:
        (contrast, _, level), reference = row.level.rpartition(" at "), row.reference.rpartition(" at ")[2]
        *inner, outer = row.term.split(":")
        claim = (
            f"The effect of {' × '.join(inner)} {contrast} on {name} is {size} "
            f"{'higher' if row.estimate > 0 else 'lower'} for {outer} {level} than for {reference}"
        )
    elif row.level.startswith("half an sd"):
        claim = f"{name} is {size} {more} for each standard deviation of {row.term}"
    else:
        claim = f"{name} is {size} {more} for {row.term} {row.level} than for {row.reference}"
    claim = claim[0].upper() + claim[1:] if row.outcome in ("depth", "lapse") else claim
    evidence = "excludes zero" if row.low > 0 or row.high < 0 else "includes zero, so the direction is uncertain"
    sentence = (
        f"{claim}: {row.estimate:+.2f}, with a 95% interval of {row.low:+.2f} to {row.high:+.2f}, which {evidence}."
    )
    if hasattr(row, "lowest"):
        sentence += f" Over all fitted models it runs from {row.lowest:+.2f} to {row.highest:+.2f}."
        if row.model_dependent:
            sentence += " It is model-dependent: it changes sign or vanishes among the models that fit about as well."
    return sentence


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
        f"The strategy {winner.strategy} explains the choices best, ahead of {second.strategy} by "
        f"{-second.elpd_diff:.0f} elpd (standard error {second.elpd_diff_se:.0f})."
    )


def findings(comparison: pd.DataFrame, participants: pd.DataFrame, effects: pd.DataFrame) -> list[str]:
    """What a run found, by its winner."""
    people, effects = (table[table["strategy"] == comparison["strategy"].iloc[0]] for table in (participants, effects))
    lines = [winner_sentence(comparison), depth_sentence(people)]
    lines += map(effect_sentence, effects[effects["outcome"] == "depth"].itertuples())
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
