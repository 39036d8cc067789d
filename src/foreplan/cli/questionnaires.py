"""`foreplan score`."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

import foreplan
from foreplan.cli.options import flag, option

KEY = 'bis15: a table (item, subscale, reversed), or "motor=1,-2,…; non-planning=…; attentional=…" (-: reversed).'


def score(
    questionnaire: Annotated[str, typer.Argument(help="bis15, holt-laury or debriefing.")],
    answers: Annotated[Path, typer.Argument(help="A table of answers; for debriefing, also logs.", metavar="FILE")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The table of scores to write.", metavar="OUT.csv")],
    key: Annotated[str | None, typer.Option("--key", help=KEY, metavar="KEY")] = None,
    lowest: Annotated[int | None, option("bis15: the code of the lowest answer, 1 (default) or 0.", "CODE")] = None,
    codes: Annotated[str | None, option("holt-laury: how choices are coded, unless as A and B.", "SAFE,RISKY")] = None,
    keys: Annotated[str | None, option("debriefing: the keys that were right.", "MOVE,JUMP")] = None,
    prefix: Annotated[str | None, option("How the names of the items' columns begin.", "TEXT")] = None,
    id: Annotated[str | None, option("The column of IDs, unless participant, ID or subject.", "COLUMN")] = None,
    overwrite: Annotated[bool, flag("--overwrite", "Replace the file if it exists.")] = False,
) -> None:
    """Score a questionnaire, and write a table that --covariates accepts."""
    from foreplan.data.questionnaires.scoring import unscored

    with warnings.catch_warnings(record=True) as caught:
        scores = foreplan.score(
            questionnaire,
            answers,
            key=key,
            lowest=lowest,
            codes=codes,
            keys=keys,
            prefix=prefix,
            id=id,
            out=out,
            overwrite=overwrite,
        )
    print(f"Wrote the scores of {len(scores):,} participant{'s' * (len(scores) > 1)} to {out}")
    for warning in caught:
        print(warning.message)
    if lines := unscored(scores):
        print("Scores that need these answers were left empty:", *lines, sep="\n  ")
