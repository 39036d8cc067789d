"""The report: one self-contained page, made from a fit's record and tables, and its figures as files."""

from base64 import b64encode
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from foreplan.data import write_table
from foreplan.reporting.behaviour_plots import behaviour_figures
from foreplan.reporting.behaviour_sentences import behaviour_findings
from foreplan.reporting.catalogue import Tables, model_figures, of_winner, parameter_names
from foreplan.reporting.methods import methods
from foreplan.reporting.sentences import SYMBOLS, effect_sentence, findings
from foreplan.reporting.style import as_svg

PAGE = "report.html"
FIGURES = "figures"
LARGEST_QUIRKS = 10
DIGITS = {"ess": 0, "r_hat": 3, "elpd": 0, "elpd_diff": 1, "elpd_diff_se": 1, "bic": 1, "delta_bic": 1}


class Person(NamedTuple):
    """One participant's section. `bars` is an SVG path of depth in each block."""

    name: str
    summary: str
    facts: dict[str, str]
    blocks: int
    bars: str


def write_report(folder: Path, run: Mapping[str, Any], tables: Tables) -> list[str]:
    """Write the page, and each figure as SVG with its numbers as CSV. Returns the figures' names."""
    of_model, of_behaviour, images = model_figures(tables), behaviour_figures(tables), {}
    (folder / FIGURES).mkdir()
    for plot in (*of_model, *of_behaviour):
        svg = as_svg(plot.draw()).encode()
        (folder / FIGURES / f"{plot.name}.svg").write_bytes(svg)
        write_table(plot.numbers, folder / FIGURES / f"{plot.name}.csv")
        # As an image, a figure can neither run scripts nor reach the page around it, whatever its labels say.
        images[plot.name] = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"

    environment = Environment(loader=PackageLoader("foreplan.reporting"), autoescape=True, undefined=StrictUndefined)
    environment.filters["cell"] = _cell
    effects, (paragraph, references) = of_winner(tables, "effects"), methods(run, tables["statistics"])
    page = environment.get_template(PAGE).render(
        run=run,
        findings=findings(tables["comparison"], tables["participants"], tables["effects"], tables["population"]),
        other_effects=[effect_sentence(row) for row in effects[effects["outcome"] != "depth"].itertuples()],
        plots={plot.name: plot for plot in of_model},
        behaviour=behaviour_findings(tables),
        behaviour_plots=of_behaviour,
        images=images,
        comparison=tables["comparison"],
        population=of_winner(tables, "population"),
        quirks=_largest_quirks(tables),
        people=list(_people(tables)),
        deepest=int(tables["blocks"]["steps"].max()),
        methods=paragraph,
        references=references,
    )
    (folder / PAGE).write_text(page, encoding="utf-8")
    return list(images)


def _largest_quirks(tables: Tables) -> pd.DataFrame:
    if "quirks" not in tables or (quirks := of_winner(tables, "quirks")).empty:
        return pd.DataFrame()
    return quirks.loc[quirks["estimate"].abs().nlargest(LARGEST_QUIRKS).index]


def _cell(value: Any, column: str = "") -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return f"{value:.{DIGITS.get(column, 2)}f}" if isinstance(value, float) else str(value)


def _people(tables: Tables) -> Iterator[Person]:
    people, everyone = of_winner(tables, "participants"), tables["participants"]
    best = everyone.sort_values("bic", kind="stable").groupby("participant")["strategy"].first().to_dict()
    depths = of_winner(tables, "blocks").groupby("participant")["depth"].agg(list).to_dict()
    names = parameter_names(people)
    for row in people.to_dict("records"):
        name = row["participant"]
        facts = {
            SYMBOLS.get(parameter, parameter): f"{row[parameter]:.2f} ± {row[f'{parameter}_sd']:.2f}"
            for parameter in names
        }
        facts |= {
            "choices": f"{row['choices']:,} in {row['blocks']:,} blocks",
            "ρ²": _cell(row["rho2"]),
            "relative performance (%)": _cell(row["relative_performance"], "bic"),
            "lowest BIC": best[name] if len(tables["comparison"]) > 1 else "",
        }
        summary = [
            _cell(row["group"]),
            f"depth {row['depth']:.2f} ± {row['depth_sd']:.2f}",
            "at chance" * row["at_chance"],
        ]
        bars = "".join(f"M{index} 0v{-10 * depth:.0f}" for index, depth in enumerate(depths[name]))
        yield Person(
            name, ", ".join(filter(None, summary)), {k: v for k, v in facts.items() if v}, len(depths[name]), bars
        )
