"""What cross-fitting, recovery and power give: tables, a figure, and the findings in plain words."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from foreplan.analysis.confusion import matrices
from foreplan.fitting.storage import write_tables
from foreplan.folders import staged
from foreplan.manifests import RECORD

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Rehearsed(ABC):
    """`run` is the record in `run.json`, and `fits` has a row for each fit, with its diagnostics."""

    run: dict[str, Any]
    fits: pd.DataFrame
    sources: tuple[Path, ...] = field(default=(), kw_only=True)

    NAME: ClassVar[str]
    TABLES: ClassVar[dict[str, str]]
    """The attribute behind each CSV file, besides `fits`."""

    @classmethod
    def files(cls) -> tuple[str, ...]:
        tables = (f"{name}.csv" for name in (*cls.TABLES, "fits"))
        return (*tables, f"{cls.NAME}.png", f"{cls.NAME}.svg", RECORD)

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
        from foreplan.reporting.style import save_figure

        tables = {name: getattr(self, attribute) for name, attribute in (self.TABLES | {"fits": "fits"}).items()}
        with staged(folder, self.files(), overwrite, inputs=self.sources) as scratch:
            write_tables(scratch, self.run, tables)
            save_figure(self.figure(), scratch / self.NAME)

    def __repr__(self) -> str:
        return "\n".join([*self.findings, self.verdict])


def _text(table: pd.DataFrame) -> str:
    return table.to_string(index=False, float_format="{:.3f}".format, na_rep="-")


@dataclass(frozen=True, eq=False, repr=False)
class CrossFit(Rehearsed):
    """`confusion` and `inversion` are by BIC, per study. `picks` has those rates for every criterion and unit."""

    confusion: pd.DataFrame
    inversion: pd.DataFrame
    picks: pd.DataFrame

    NAME = "crossfit"
    TABLES: ClassVar = {"confusion": "confusion", "inversion": "inversion", "picks": "picks"}

    def figure(self) -> "Figure":
        from foreplan.reporting.rehearsal_plots import crossfit_figure

        keys = (key for key, _ in self.picks.groupby(["criterion", "unit"], sort=False))
        return crossfit_figure({key: matrices(self.picks, *key) for key in keys}, self.fits)

    @property
    def findings(self) -> list[str]:
        lines = []
        for (criterion, unit), own in self.picks.groupby(["criterion", "unit"], sort=False):
            right, count = own["count"][own["true"] == own["picked"]].sum(), own["count"].sum()
            by, units = "BIC" if criterion == "bic" else criterion, "studies" if unit == "study" else "participants"
            lines += [
                f"{by} picks the true strategy for {right} of {count} {units} ({right / count:.1%}). P(picked | true):",
                _text(matrices(self.picks, criterion, unit)["confusion"]),
            ]
        return lines


@dataclass(frozen=True, eq=False, repr=False)
class Power(Rehearsed):
    """`summary` has a row for each sample size and effect. At an effect of 0, `power` is the false-positive rate."""

    summary: pd.DataFrame

    NAME = "power"
    TABLES: ClassVar = {"power": "summary"}

    @property
    def contrast(self) -> str:
        return "{term} {level} minus {reference}".format_map(self.run["options"]["contrast"])

    def figure(self) -> "Figure":
        from foreplan.reporting.rehearsal_plots import power_figure

        return power_figure(self.summary, self.contrast, self.fits)

    @property
    def findings(self) -> list[str]:
        lines = [f"Depth in {self.contrast}; each rate with its 95% interval:"]
        for row in self.summary.sort_values("effect", key=lambda effect: -effect.abs(), kind="stable").itertuples():
            what = f"power for {row.effect:g} steps" if row.effect else "false positives"
            rate = f"{row.power:.0%} ({row.low:.0%} to {row.high:.0%}; {row.detected} of {row.runs} studies)"
            lines.append(f"  {row.participants} participants, {what}: {rate}")
        return lines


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
