import pandas as pd

from foreplan.reporting.planning_sentences import planning_sentences


def test_findings_say_how_people_plan():
    comparison = pd.DataFrame({"strategy": ["flexible", "pruning", "full"], "elpd": [-100, -180, -140]})
    rows = [("breadth", "mean", 0.8, 0.7, 0.9), ("breadth", "sd", 0.3, 0.2, 0.4), ("logit_kappa", "mean", 0, -1, 1)]
    population = pd.DataFrame(rows, columns=["parameter", "statistic", "estimate", "low", "high"])
    effect = {"outcome": "breadth", "term": "group", "level": "B", "reference": "A", "estimate": 0.1}
    effects = pd.DataFrame([effect | {"low": -0.05, "high": 0.25}])
    tables = [table.assign(strategy="flexible") for table in (population, effects)]
    text = " ".join(planning_sentences(comparison, *tables))
    assert "unlikely outcomes get 80% of their true weight (95% interval 70% to 90%)" in text
    assert "an sd of 30 points" in text
    assert "does not clearly differ for group B against A: +10 points (-5 to +25)" in text
    assert "succeeds half the time at 6% of its value" in text  # 1 / (1 + 15)
    assert "Of the named strategies, full comes closest." in text
    assert not list(planning_sentences(comparison[1:], *tables))
