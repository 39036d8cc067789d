"""Values such as 999 and −99, which stand for a missing one although nobody has said so."""

import re

import numpy as np
import pandas as pd

from foreplan.data.privacy import SCORES
from foreplan.data.study import Study, some_of
from foreplan.data.tables.conventions import missing_codes
from foreplan.errors import InputError

_CODE = re.compile(r"-?(9+[678]?|66+|77+|88+)(\.9+)?|-[178]")


def suspected_code(study: Study, column: str) -> str | None:
    """A sentence about the first value of a column that is written like a code, and lies far from all real ones."""
    if column in SCORES or "" in missing_codes(study.options.get("missing", ()), column):
        return None
    cells = study.blocks[column].dropna().drop_duplicates()
    values = pd.to_numeric(cells.astype("str").str.replace("−", "-"), errors="coerce").astype(float)
    like_code = np.array([_CODE.fullmatch(f"{value:.12g}") is not None for value in values], bool)
    for row, value in values[like_code].items():
        # A 9 is a real value beside a 999, but a 998 is not.
        real = values[~like_code | ((values >= 0) & (values < abs(value) / 2))].dropna()
        if _is_apart(value, real.to_numpy()):
            who = some_of(study.blocks["participant"][study.blocks[column].isin([cells[row]])].unique())
            return (
                f"{column} is {value:.12g} for participant {who}, which looks like a code for a missing value. If it "
                f"is one, give --missing {value:.12g}; if the value is real, --missing {column}= (Python: missing=)."
            )
    return None


def require_no_code(study: Study, column: str) -> None:
    if problem := suspected_code(study, column):
        raise InputError(f"The predictor {problem}")


def _is_apart(value: float, real: np.ndarray) -> bool:
    if len(real) < 2:
        return abs(value) >= 99 or value <= -9
    if value < 0 <= real.min():  # beside 0 and 1, a -1 may well be a level
        return value <= -9 or (real.min() > 1 and len(real) > 2)
    return bool(max(value - real.max(), real.min() - value) >= max(np.ptp(real), 4))
