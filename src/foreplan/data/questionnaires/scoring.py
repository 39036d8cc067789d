"""From a questionnaire's answers to a table of covariates."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from foreplan.data import write_table
from foreplan.data.questionnaires import score_bis15, score_debriefing, score_holt_laury
from foreplan.data.questionnaires.answers import UNSCORED
from foreplan.data.questionnaires.beside_logs import read_debriefings
from foreplan.data.questionnaires.bis15_key import KeySource, as_mapping, read_key
from foreplan.data.questionnaires.exports import read_export
from foreplan.data.tables.sheets import TableSource, name_key
from foreplan.errors import InputError, unknown
from foreplan.folders import staged

QUESTIONNAIRES: dict[str, tuple[Callable[..., pd.DataFrame], tuple[str, ...]]] = {
    "bis15": (score_bis15, ("key", "lowest", "prefix")),
    "holt-laury": (score_holt_laury, ("codes", "prefix")),
    "debriefing": (score_debriefing, ("keys",)),
}
"""Each one's scoring, and the options that it takes."""


def score(
    questionnaire: str,
    answers: TableSource,
    *,
    key: KeySource | None = None,
    lowest: int | None = None,
    codes: str | None = None,
    keys: str | None = None,
    prefix: str | None = None,
    id: str | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Score "bis15", "holt-laury" or "debriefing", and return a table that `read` takes as `covariates`.

    `answers` is a file or DataFrame with a row per participant; for the debriefing, also a folder of logs. The BIS-15
    needs its `key`, and `lowest=0` if answers count from 0. `codes` are the safe and the risky lottery's, as in "1,2",
    and `keys` those that were right for move and jump, as in "M,X". `prefix` starts the items' column names and `id`
    names the column of IDs, where these are not plain. With `out`, the table is also written there as CSV.

    A score that lacks an answer is empty, and the table's last column says which answers those are.
    """
    name = {name_key(known): known for known in QUESTIONNAIRES}.get(name_key(questionnaire))
    if name is None:
        raise unknown("questionnaire", str(questionnaire), QUESTIONNAIRES)
    scoring, options = QUESTIONNAIRES[name]
    given = {"key": key, "lowest": lowest, "codes": codes, "keys": keys, "prefix": prefix}
    if foreign := [option for option, value in given.items() if value is not None and option not in options]:
        raise InputError(f"{name} has no option {foreign[0]}. Its options are {', '.join(options)} and id.")
    inputs = [os.path.expanduser(file) for file in (answers, key) if isinstance(file, str | os.PathLike)]
    if name == "bis15":
        given["key"] = as_mapping(read_key(key))
    path = Path(answers).expanduser() if isinstance(answers, str | os.PathLike) else None
    if name == "debriefing" and path and (path.is_dir() or (path.is_file() and path.suffix.lower() == ".json")):
        items, faults = read_debriefings(path)
        for fault in faults:
            warnings.warn(f"Not scored: {fault}", stacklevel=2)
    else:
        items = read_export(answers, id)
    try:
        scores = scoring(items, **{option: given[option] for option in options}).reset_index(drop=True)
    except InputError as error:
        raise InputError(f"{path}: {error}" if path else str(error)) from None
    if out is not None:
        _save(scores, Path(out).expanduser(), list(filter(os.path.isfile, inputs)), overwrite)
    return scores


def unscored(scores: pd.DataFrame) -> list[str]:
    """A line for each participant with answers that could not be used."""
    faults = scores.set_index("participant").filter(like=UNSCORED).iloc[:, -1].dropna()
    return [f"{participant}: {fault}" for participant, fault in faults.items()]


def _save(scores: pd.DataFrame, out: Path, inputs: list[str], overwrite: bool) -> None:
    if out.is_dir() or out.suffix.lower() != ".csv":
        raise InputError(f"{out}: the scores go into a CSV file, so give a name that ends in .csv.")
    with staged(out.parent, (), overwrite, inputs=inputs) as scratch:
        write_table(scores, scratch / out.name)
