"""Results in words."""

from typing import Any

import pandas as pd

SYMBOLS = {"beta": "β", "theta": "θ", "kappa": "κ", "alpha": "α", "depth": "Depth", "lapse": "The lapse probability"}


def effect_sentence(row: Any) -> str:
    """One row of the effects table."""
    name, depth = SYMBOLS.get(row.outcome, row.outcome), row.outcome == "depth"
    size = f"{abs(row.estimate):.2f}{' steps' * depth}"
    more = ("deeper" if row.estimate > 0 else "shallower") if depth else ("higher" if row.estimate > 0 else "lower")
    if " at " in row.level and ":" in row.term:
        (contrast, _, level), reference = row.level.rpartition(" at "), row.reference.rpartition(" at ")[2]
        *inner, outer = row.term.split(":")
        claim = (
            f"The effect of {' × '.join(inner)} {contrast} on {name.lower() if name[0] in 'DT' else name} is {size} "
            f"{'higher' if row.estimate > 0 else 'lower'} for {outer} {level} than for {reference}"
        )
    elif row.level.startswith("half an sd"):
        claim = f"{name} is {size} {more} for each standard deviation of {row.term}"
    else:
        claim = f"{name} is {size} {more} for {row.term} {row.level} than for {row.reference}"
    evidence = "excludes zero" if row.low > 0 or row.high < 0 else "includes zero, so the direction is uncertain"
    return f"{claim}: {row.estimate:+.2f}, with a 95% interval of {row.low:+.2f} to {row.high:+.2f}, which {evidence}."


def depth_sentence(participants: pd.DataFrame) -> str:
    depth = participants["depth"]
    if len(depth) == 1:
        return f"The participant looks {depth.iloc[0]:.2f} steps ahead on average."
    return (
        f"The {len(depth):,} participants look {depth.mean():.2f} steps ahead on average, "
        f"ranging from {depth.min():.2f} to {depth.max():.2f}."
    )
