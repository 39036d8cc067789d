"""What cross-fitting, recovery and power give: tables, a figure, and the findings in plain words."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from foreplan.api.storage import RECORD, Contents, write_contents
from foreplan.folders import staged

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_FORMATS = ("png", "pdf")


@dataclass(frozen=True, eq=False, repr=False)
class Rehearsed(ABC):
    """`run` is the record in `run.json`, and `fits` has a row for each fit, with its diagnostics."""

    run: dict[str, Any]
    fits: pd.DataFrame

    NAME: ClassVar[str]
    TABLES: ClassVar[dict[str, str]]
    """The attribute behind each CSV file, besides `fits`."""

    @classmethod
    def files(cls) -> tuple[str, ...]:
        tables = (f"{name}.csv" for name in (*cls.TABLES, "fits"))
        return (*tables, *(f"{cls.NAME}.{kind}" for kind in FIGURE_FORMATS), RECORD)

    @abstractmethod
    def figure(self) -> "Figure": ...

    @property
    @abstractmethod
    def findings(self) -> list[str]: ...

    @property
    def verdict(self) -> str:
        """How many fits met the stopping rule, and what that rule was."""
        options, failed = self.run["options"], self.run["not_converged"]
        rule = f"{options['chains']} chains, bulk ESS {options['min_ess']:g}, R-hat {options['max_r_hat']:g}"
        if not failed:
            return f"All {len(self.fits)} fits converged ({rule})."
        return (
            f"{failed} of {len(self.fits)} fits did not converge ({rule}) within {options['max_draws']} draws. "
            "They are included above and marked in fits.csv; a higher --max-draws gives them longer."
        )

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        tables = {name: getattr(self, attribute) for name, attribute in (self.TABLES | {"fits": "fits"}).items()}
        with staged(Path(folder), self.files(), overwrite) as scratch:
            write_contents(scratch, Contents(self.run, tables, {}))
            figure = self.figure()
            for kind in FIGURE_FORMATS:
                figure.savefig(scratch / f"{self.NAME}.{kind}", dpi=200)

    def __repr__(self) -> str:
        return "\n".join([*self.findings, self.verdict])


def _text(table: pd.DataFrame) -> str:
    return table.to_string(index=False, float_format="{:.3f}".format, na_rep="-")


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(Rehearsed):
    """`summary` has a row for each parameter. `participants` and `blocks` set each true value beside its estimate."""

    summary: pd.DataFrame
    participants: pd.DataFrame
    blocks: pd.DataFrame

    NAME = "recovery"
    TABLES: ClassVar = {"recovery": "summary", "recovered-participants": "participants", "recovered-blocks": "blocks"}

    def figure(self) -> "Figure":
        from foreplan.reporting.rehearsal_plots import recovery_figure

        return recovery_figure(self.summary, self.participants, self.blocks, self.fits)

    @property
    def findings(self) -> list[str]:
        return [
            "Recovered against true values; coverage is that of 95% intervals:",
            _text(self.summary[["parameter", "level", "correlation", "bias", "rmse", "coverage"]]),
        ]
