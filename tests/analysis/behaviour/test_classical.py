"""Expected numbers are from R 4.5.3 and afex 1.5.1, with d <- read.csv("unbalanced.csv"); m <- as.matrix(d[2:4])."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from foreplan.analysis.behaviour.breakdowns import Factor
from foreplan.analysis.behaviour.classical import friedman, mixed_anova, spearman, wilcoxon
from foreplan.analysis.behaviour.reliability import Pair, coefficient_table

D = pd.read_csv(Path(__file__).with_name("unbalanced.csv"))
M, GROUP = D[["none", "medium", "high"]].to_numpy(), Factor.of("group", D["group"]).codes


def same(result, **expected):
    assert {name: result[name] for name in expected} == pytest.approx(expected, rel=1e-9)


def test_friedman_equals_r():
    # friedman.test(m); friedman.test(round(m / 5)); friedman.test(m[, 1:2])
    same(friedman(M), statistic=17.7333333333, p=0.000141011844627, n=15, df1=2, effect_size=17.7333333333 / 30)
    same(friedman((M / 5).round()), statistic=13.08, p=0.00144448849902)
    same(friedman(M[:, :2]), statistic=4, p=0.0455002638964, n=16)


def test_wilcoxon_equals_r():
    # wilcox.test(m[, 2], m[, 1], paired = TRUE) and the like; t.test(m[, 2] - m[, 1]); wilcox.test(sin(1:60) + 0.2)
    same(wilcoxon(M[:, 1] - M[:, 0]), statistic=25, p=0.0279498168304, low=-4.9555845461681, high=-0.4344154538319)
    same(wilcoxon(M[:, 2] - M[:, 0]), statistic=0, p=6.103515625e-05, effect_size=-1, n=15)
    same(wilcoxon(M[:, 2] - M[:, 1]), statistic=11, p=0.00167846679688, effect_size=(11 - 125) / 136)
    same(wilcoxon((M[:, 1] / 2).round() - (M[:, 0] / 2).round()), statistic=21.5, p=0.052715986632)
    same(wilcoxon(np.sin(np.arange(1, 61)) + 0.2), statistic=1246, p=0.0149738959363)


def test_spearman_equals_r():
    # cor.test(x, y, method = "spearman"): with ties, exact, and by its series
    same(spearman(M[:, 0], D["age"]), statistic=525.977337298, p=0.398911667392, effect_size=0.226503915739, n=16)
    same(spearman(M[:9, 0], M[:9, 2]), statistic=24, p=0.0575892857143, effect_size=0.714285714286)
    same(spearman(M[:, 0], M[:, 2]), statistic=176, p=0.00616527885058)
    same(spearman(M[:, 0], -M[:, 2]), effect_size=-0.685714285714, p=0.00616527885058)


def test_mixed_anova_equals_afex():
    # anova(aov_ez("id", "y", long, between = "group", within = "level", type = 3), correction = "GG", es = "pes")
    terms = mixed_anova(M, GROUP)
    names = ("df1", "df2", "statistic", "effect_size", "p")
    expected = {
        "between": (2, 12, 0.002082292839406, 0.0003469284054785, 0.9979202341220026),
        "within": (1.410696201866, 16.9283544224, 15.561612823097503, 0.5646118361424909, 0.0004147537114671),
        "interaction": (2.821392403733, 16.9283544224, 1.145067676448515, 0.1602598783245781, 0.3570699022626174),
    }
    assert list(terms) == list(expected)
    for term, numbers in expected.items():
        same(terms[term], n=15, **dict(zip(names, numbers, strict=True)))
    (one_way,) = mixed_anova(M[:, 1:2], GROUP).values()  # aov_ez("id", "medium", d, between = "group")
    same(one_way, df1=2, df2=14, statistic=0.4185442632625, effect_size=0.05641865147791, p=0.6659711780448)


def test_reliability_equals_r():
    # cor.test(m[, 1], m[, 2]); the mean squares are from anova(lm(y ~ id + level)) on the same two columns
    r, low, high = 0.8569436741588, 0.6280129268347, 0.9493662474157
    people, occasions, error = 104.203613333333, 58.1042, 8.998733333333
    table = coefficient_table([Pair({"kind": kind}, M[:, :2]) for kind in ("test-retest", "split-half")])
    icc = (people - error) / (people + error + 2 / 16 * (occasions - error))
    same(table.iloc[0], estimate=r, low=low, high=high, icc=icc, n=16)
    same(table.iloc[1], r=r, estimate=2 * r / (1 + r), low=2 * low / (1 + low), high=2 * high / (1 + high))


@given(st.integers(0, 10**6), st.integers(5, 30), st.integers(3, 5))
def test_agreement_with_scipy_on_tied_tables(seed, n, k):
    rng = np.random.default_rng(seed)
    table, group = rng.normal(0, 2, (n, k)).round(), np.arange(n) % 3 // 2
    same(friedman(table), statistic=stats.friedmanchisquare(*table.T).statistic)
    table += rng.normal(0, 0.1, table.shape)
    terms = mixed_anova(table[:, :2], group)
    for term, scores in {"between": table[:, :2].mean(1), "interaction": table[:, 0] - table[:, 1]}.items():
        same(terms[term], p=stats.ttest_ind(scores[group == 0], scores[group == 1]).pvalue)


def test_undefined_tests_give_nothing():
    flat = np.full((6, 3), 0.1)
    assert friedman(flat) is wilcoxon(np.zeros(6)) is spearman(flat[:, 0], np.arange(6)) is None
    assert mixed_anova(flat, np.arange(6) % 2) == mixed_anova(M, np.zeros(len(M), int)) == {}
