from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreplan import InputError
from foreplan.data.questionnaires import score_bis15, score_debriefing, score_holt_laury

KEY = "motor=1,4,7,10,13; non-planning=-2,-5,-8,-11,-14; attentional=3,-6,9,12,15"  # made up, and no real version's
SUMS = ["bis15_motor", "bis15_non_planning", "bis15_attentional", "bis15_total"]


def numbered(stem, *rows):
    return pd.DataFrame(rows, columns=[f"{stem}{item}" for item in range(1, len(rows[0]) + 1)], dtype=object)


@given(
    st.lists(st.integers(1, 4), min_size=15, max_size=15), st.permutations(range(1, 16)), st.sets(st.integers(1, 15))
)
def test_bis15_follows_any_key(answers, order, reverse):
    scales = {"motor": order[:5], "non-planning": order[5:10], "attentional": order[10:]}
    sums = [
        sum([4, 3, 2, 1][answers[i - 1] - 1] if i in reverse else answers[i - 1] for i in s) for s in scales.values()
    ]
    signed = {scale: [-i if i in reverse else i for i in own] for scale, own in scales.items()}
    text = "; ".join(f"{scale}={','.join(map(str, own))}" for scale, own in signed.items())
    rows = [(f"bis_{i}", scale, "yes" * (i in reverse)) for scale, own in scales.items() for i in own]
    items = numbered("bis_", answers).iloc[:, ::-1]
    for key in (signed, text, pd.DataFrame(rows, columns=["item", "subscale", "reversed"])):
        assert score_bis15(items, key)[SUMS].iloc[0].tolist() == [*sums, sum(sums)]
    assert score_bis15(items - 1, signed, lowest=0)["bis15_total"].item() == sum(sums)


def test_bis15_takes_labels_and_names_what_it_cannot_use():
    labels = ["Rarely / Never", "4 - almost always", " OFTEN"] * 5
    scores = score_bis15(numbered("BIS[SQ", labels, [None, 2.0, -99] + [2] * 12), KEY)
    assert scores[SUMS].iloc[0].tolist() == [5, 5, 14, 24]
    assert scores[SUMS].iloc[1].tolist() == [pd.NA, 15, pd.NA, pd.NA]
    assert scores["bis15_unscored"].fillna("").tolist() == ["", "BIS[SQ1 is missing; BIS[SQ3 is '-99'"]


@pytest.mark.parametrize(
    ("answers", "key", "message"),
    [
        ([1] * 15, None, "needs --key"),
        ([0, 1, 3] * 5, KEY, "--lowest 0"),
        ([1, 2, 5] * 5, KEY, "coded 1, 2, 5"),
        ([1] * 14, KEY, "no 15 columns"),
        ([1] * 15, KEY.replace(",13", ""), "motor 4 items"),
        ([1] * 15, KEY.replace("13", "2"), "item 2 more than once"),
        ([1] * 15, KEY.replace("13", "16"), "'16'"),
        ([1] * 15, KEY.replace("motor", "moter"), "subscale 'moter'"),
    ],
)
def test_bis15_never_guesses(answers, key, message):
    with pytest.raises(InputError, match=message):
        score_bis15(numbered("bis", answers), key)


def test_every_pattern_of_lottery_choices():
    patterns = ["".join(own) for own in product("AB", repeat=10)]
    scores = score_holt_laury(numbered("holt_laury_", *map(list, patterns))).set_axis(patterns)
    consistent = ["A" * safe + "B" * (10 - safe) for safe in range(11)]
    assert scores.loc[consistent, "safe_choices"].tolist() == list(range(11))
    assert scores.loc[consistent, "risk_attitude"].tolist() == ["seeking"] * 4 + ["neutral"] + ["averse"] * 6
    others = scores.drop(consistent)
    assert set(others["holt_laury"]) == {"inconsistent"}
    assert others[["risk_attitude", "safe_choices"]].isna().all(axis=None)


def test_lottery_codes_and_columns_are_never_guessed():
    items = numbered("Q3_", [0] * 6 + [1] * 4, [0] * 9 + [7])
    with pytest.raises(InputError, match="--codes"):
        score_holt_laury(items)
    both = items.join(numbered("Q4_", [1] * 10, [1] * 10))
    with pytest.raises(InputError, match="Q3_1 or Q4_1"):
        score_holt_laury(both, "0,1")
    scores = score_holt_laury(both, "0,1", "Q3")
    assert scores["safe_choices"].tolist() == [6, pd.NA]
    assert scores["holt_laury_unscored"].iloc[1] == "Q3_10 is '7'"


def test_the_papers_debriefing():
    values = [f"planet_value_{name}" for name in ("minus20", "minus10", "0", "plus10", "plus20")]
    items = pd.DataFrame(
        [
            ["M", "x", "minus 20", "− 10", 0, "+10", 20.0, "50%", "2 actions", "Risk-taking: I was rather willing"],
            ["x", "X", "-20", "10", "0", "10", "40", 0.3, "it varied often", "I don’t know."],
            ["m", None, "-20", "?", "0", "10", "20", "500", "7", "Neither"],
        ],
        columns=["move_key", "jump_key", *values, "prob_target_miss", "steps_planned", "risk_taking"],
    )
    scores = score_debriefing(items, "M,X").astype(object).replace({np.nan: None})
    assert scores.filter(regex="^(debrief|reported)").iloc[:, :-1].to_numpy().tolist() == [
        [2, 5, 1, 50, "2 steps", 2, "risk-taking"],
        [1, 3, 0, 30, "varied", None, "unsure"],
        [None, None, None, None, None, None, "neither"],
    ]
    assert scores["debrief_unscored"].iloc[2].count(" is ") == 4
    assert score_debriefing(items)["debrief_keys"].isna().all()
    swapped = items.assign(correct_move_key="x", correct_jump_key="m")
    assert score_debriefing(swapped, "M,X")["debrief_keys"].tolist() == [0, 1, pd.NA]
    partial = score_debriefing(items.drop(columns=values[0])).iloc[0]
    assert partial["debrief_values"] is pd.NA
    assert "planet_value_minus20 is missing" in partial["debrief_unscored"]
