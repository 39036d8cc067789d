import pandas as pd
import pytest

import foreplan
from foreplan import InputError


@pytest.mark.parametrize(
    ("task", "effect", "settings", "level", "reference"),
    [
        ("noisy-jump", {"noise": -0.4}, {}, "high", "low"),
        ("noisy-jump", {"session": 0.3, "noise": 0.5}, {}, "2", "1"),
        ("noisy-jump", {"group": 0.4}, {"depth": 1.5}, "B", "A"),
        ("uncertain-planet", {"replanning": 0.4}, {}, "high", "none"),
        ("uncertain-planet", {"replanning:medium": 0.4}, {"depth": 2}, "medium", "none"),
    ],
)
def test_a_planted_effect_has_its_size(task, effect, settings, level, reference):
    simulation = foreplan.simulate(task, "pruning", 400, effect=effect, set=settings)
    term, size = simulation.effects.loc[0, ["term", "steps"]]
    means = simulation.blocks["depth"].groupby(simulation.study.blocks[term]).mean()
    assert simulation.effects.loc[0, ["level", "reference"]].tolist() == [level, reference]
    assert means[level] - means[reference] == pytest.approx(size, abs=0.025)


def test_set_parameters_hold_and_the_others_vary(tmp_path):
    simulation = foreplan.simulate(
        "noisy-jump", "discounted-full", 5, set={"beta": 3, "depth": 2, "lapse": 0.1}, seed=4
    )
    people = simulation.participants
    assert (people[["beta", "depth", "lapse"]] == [3, 2, 0.1]).all(axis=None)
    assert people["kappa"].nunique() == 5
    simulation.save(tmp_path)
    pd.testing.assert_frame_equal(foreplan.read(tmp_path).trials, simulation.study.trials)
    again = foreplan.simulate(
        None, "discounted-full", 5, design=tmp_path / "design.csv", set={"beta": 3, "depth": 2, "lapse": 0.1}, seed=4
    )
    pd.testing.assert_frame_equal(again.study.trials, simulation.study.trials)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"participants": 0}, "participants must be"),
        ({"participants": 10**9}, "participants must be"),
        ({"seed": -1}, "seed must be"),
        ({"set": {"kappa": 1}}, "'kappa'"),
        ({"set": {"beta": -1}}, "beta must be"),
        ({"set": {"depth": 4}}, "depth must be"),
        ({"set": {"depth": 3}, "effect": {"noise": 0.4}}, "outside 1 to 3"),
        ({"effect": {"noise": 2.5}}, "do not fit"),
        ({"effect": {"nois": 0.2}}, "Did you mean 'noise'"),
        ({"effect": {"noise:loud": 0.2}}, "'loud'"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        foreplan.simulate("noisy-jump", "pruning", **options)
