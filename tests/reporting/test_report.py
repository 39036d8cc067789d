import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest

import foreplan


def test_the_page_works_offline_and_keeps_text_as_text(saved, awkward_names, browser):
    fit, folder = saved
    page, complaints, requests = browser.new_page(), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "report.html").as_uri())
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [(folder / "report.html").as_uri()]
    assert page.locator("script, b").count() == 0
    assert set(awkward_names) <= set(page.locator(".person strong").all_inner_texts())
    assert page.locator("#findings + ul li").all_inner_texts() == fit.findings
    assert "p013" in page.locator("#left-out + ul").inner_text()
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == len(fit.figures)
    assert min(widths) > 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_report_is_rebuilt_from_the_stored_tables(saved, command, tmp_path):
    folder = shutil.copytree(saved[1], tmp_path / "out")
    (folder / "report.html").unlink()
    shutil.rmtree(folder / "figures")
    assert command("report", folder)[0] == 0
    for path in [saved[1] / "report.html", *saved[1].glob("figures/*.svg")]:
        assert (folder / path.relative_to(saved[1])).read_bytes() == path.read_bytes()


def test_every_figure_is_saved_with_its_numbers_and_drawn_on_request(saved):
    fit, folder = saved
    assert {"effects", "conditions", "comparison", "participants", "blocks", "predictions", "replanning"} <= set(
        fit.figures
    )
    for name, plot in fit.figures.items():
        assert ElementTree.parse(folder / f"figures/{name}.svg").getroot().tag.endswith("svg")
        assert len(pd.read_csv(folder / f"figures/{name}.csv")) == len(plot.numbers) > 0
    figure = fit.plot("effects")
    assert figure.axes[0].containers[0][0].get_xdata().tolist() == fit.figures["effects"].numbers["estimate"].tolist()
    assert figure._repr_svg_() == (folder / "figures/effects.svg").read_text(encoding="utf-8")
    with pytest.raises(foreplan.InputError, match="Did you mean 'effects'"):
        fit.plot("efects")


def test_the_methods_follow_the_options(saved):
    from foreplan.reporting.methods import methods

    fit = saved[0]
    text, references = methods(fit.run, fit.statistics)
    assert "strategy, pruning, considers only" in text
    assert "depth ~ noise + group + noise:group" in text
    assert "The models pruning, full were compared" in text
    alone = fit.run | {"models": [fit.run["models"][0] | {"strategy": "discounted-full+spent+lapse", "formulas": []}]}
    other, fewer = methods(alone, fit.statistics.head(0))
    assert all(part in other for part in ("used up", "random choices", "at every level"))
    assert not any(part in other for part in ("compared", "Predictors", "Wilcoxon"))
    assert set(fewer) < set(references)


def test_a_figure_that_the_user_edited_is_not_redrawn(saved, command, tmp_path):
    folder = shutil.copytree(saved[1], tmp_path / "out")
    (folder / "figures/effects.svg").write_text("mine")
    status, said = command("report", folder)
    assert (status, "figures/effects.svg, changed since" in said) == (2, True)
    assert (folder / "figures/effects.svg").read_text() == "mine"
