from dataclasses import replace

import pandas as pd
import pytest

import foreplan
from examples import aversive_pruning, caves
from foreplan import Condition, InputError


def test_everyone_plays_blocks_of_their_own():
    effects = {"loss": -0.5, "session": 0}
    simulation = foreplan.simulate(caves.task, "full", 100, random_blocks=30, effect=effects, set={"depth": 2.5})
    blocks, design = simulation.study.blocks, simulation.design
    pd.testing.assert_frame_equal(blocks.query("session == '2'")[list(design)].reset_index(drop=True), design)
    assert design.groupby("participant")["gold"].agg(tuple).nunique() == 100
    means = simulation.blocks["depth"].groupby(blocks["loss"]).mean()
    assert means.to_dict() == pytest.approx({"small": 2.5, "large": 2}, abs=0.03)


def test_the_default_design_has_the_tasks_own_mix_of_lengths(command, tmp_path):
    status, said = command("simulate", "--task", aversive_pruning.__file__, "--participants", 2, "-o", tmp_path)
    shares = pd.read_csv(tmp_path / "design.csv")["steps"].value_counts(normalize=True)
    assert shares.to_dict() == pytest.approx(dict.fromkeys(range(2, 9), 1 / 7), abs=0.07)
    assert status == 0
    assert f"Design: random blocks, the same for everyone\nSteps in a block: 2 ({shares[2]:.0%})" in said


def test_a_rare_condition_gets_its_share_throughout():
    rich = Condition("prize", ("usual", "top"), lambda block: "top" if block["gold"] == 12 else "usual")
    top = foreplan.built_in_design(replace(caves.task, condition=rich))["prize"] == "top"
    assert top.sum() == 72
    assert top[:72].mean() == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize(
    ("draw", "options", "message"),
    [
        (caves.draw_block, {"random_blocks": 3, "design": "design.csv"}, "not both"),
        (caves.draw_block, {"random_blocks": 0}, "random blocks must be"),
        (caves.draw_block, {"random_blocks": 10_000, "participants": 10_000}, "participants must be"),
        (None, {"random_blocks": 3}, "has no draw_block"),
        (lambda rng: [], {"random_blocks": 3}, "must return a dict"),
    ],
)
def test_what_cannot_be_drawn_is_refused(draw, options, message):
    with pytest.raises(InputError, match=message):
        foreplan.simulate(replace(caves.task, draw_block=draw), **options)
