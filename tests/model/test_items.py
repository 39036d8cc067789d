from itertools import combinations

import literal
import numpy as np
import pytest

from foreplan.model.items import find_items, quirk_logits
from foreplan.model.regression import make_regression


@pytest.mark.parametrize("actions", [2, 3, 5])
def test_quirks_single_out_no_action(actions):
    weights = np.array([np.zeros(actions - 1), *quirk_logits(np.eye(actions - 1))])
    assert [np.linalg.norm(a - b) for a, b in combinations(weights, 2)] == pytest.approx([1] * sum(range(actions)))


def test_each_situation_that_several_participants_met_has_one_quirk():
    study = literal.random_study(literal.random_task(0, states=3), 0, people=6)
    items, trials = find_items(make_regression(study, ["depth ~ 1"], []), True, True), study.trials
    start = trials.groupby(study.block_key)["state"].transform("first")
    answered = trials.assign(start=start, quirk=items.quirk_of).dropna(subset="action")
    found = []
    for (*_, step, _), rows in answered.groupby(["map", "steps", "start", "step", "state"]):
        (quirk,) = set(rows["quirk"])
        assert (quirk >= 0) == (rows["participant"].nunique() > 1)
        if quirk >= 0:
            found += [quirk, quirk + 1]
            assert set(items.kind[found[-2:]]) == {1 if step == 1 else 2}
    assert sorted(found) == list(range(items.intercepts, len(items.kind))) != []
