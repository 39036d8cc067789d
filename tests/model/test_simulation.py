import gc
import tracemalloc

import literal
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from user_parts import combined

import foreplan
from foreplan.agents import make_agent
from foreplan.inference.hierarchy import Draw
from foreplan.model.items import quirk_logits
from foreplan.model.population import make_population
from foreplan.model.regression import make_regression
from foreplan.model.simulation import Simulator, draw_quirks, play, replay


@pytest.mark.parametrize(
    ("names", "steps", "oddity"),
    [
        ("discounted-full spent", [3], None),
        ("learning", [3], None),
        ("pruning independent lapse", [3], None),
        ("flexible", [3], "quirks"),
        ("full patience aversive hope goal tiring homely", [3], "final"),
        ("learning habit familiar mood sticky", [1, 2], None),
        ("random habit", [2, 1], "final"),
    ],
)
def test_agents_play_as_often_as_the_literal_model_says(names, steps, oddity):
    task, count, rng = literal.random_task(2, final=oddity == "final"), 20_000, np.random.default_rng(0)
    agent = make_agent(task, combined(*names.split()), 3)
    values = {parameter.name: 0.6 for parameter in agent.parameters}
    design = pd.DataFrame({"steps": steps, "map": 0, "start": 1}).assign(block=range(1, len(steps) + 1))
    blocks = pd.DataFrame({"participant": range(count)}).merge(design, "cross")
    quirks = draw_quirks(task, design, {"quirk_first": 1, "quirk_later": 1}, rng) if oddity == "quirks" else None
    trials = play(agent, blocks, values, rng, quirks).trials
    moves = trials["action"] + trials["next_state"].astype(str) + trials["step"].astype(str)
    paths = moves.astype(object).groupby(trials["participant"]).sum().to_numpy()
    _, first, observed = np.unique(paths, return_index=True, return_counts=True)
    expected = []
    for _, path in trials.set_index("participant").loc[first].reset_index().groupby("participant", sort=False):
        if quirks is not None:
            leans = quirk_logits(quirks[:, 0, path["step"] - 1, path["state"]])
            path = path.assign(quirk=[[0, *lean] for lean in zip(*leans, strict=True)])
        rules = [(task.rule(row, row["step"] - 1, row["state"], row["action"]), row) for row in path.to_dict("records")]
        luck = np.prod([p for rule, row in rules for end, p, _ in rule.outcomes if end == row["next_state"]])
        expected.append(count * luck * literal.joint_probabilities(agent, values, path).sum(1).prod())
    common = np.array(expected) > 10
    statistic = ((observed - expected) ** 2 / expected)[common].sum()
    assert common.sum() > 10
    assert stats.chi2.sf(statistic, common.sum()) > 0.001


def test_a_replay_gives_each_participant_and_block_its_values():
    design = foreplan.built_in_design("noisy-jump").head(12)
    study = foreplan.simulate(None, "random", 4, design=design).study
    regression = make_regression(study, ["depth ~ 1", "theta ~ noise"], ["theta"])
    population = make_population(make_agent(study.task, "pruning", 3), regression, {})
    slope = [entry.name for entry in population.entries].index("theta:noise[high]")
    z = np.zeros(population.spread_of.shape)
    z[slope] = [99, -99, -99, 99]
    draw = Draw(np.zeros(len(population.spreads)), None, z, np.zeros(len(population.item_spread)))
    trials = replay(population, draw, np.random.default_rng(0))[0].trials
    jumps_in_noise = trials["participant"].isin(["p001", "p004"])
    assert ((trials["action"] == "jump") == (jumps_in_noise == (trials["noise"] == "high"))).all()
    assert trials[["participant", "block", "step"]].equals(study.trials[["participant", "block", "step"]])


def test_playing_leaves_no_tables_to_the_garbage_collector():
    """It runs so rarely that the replicas of a large task would pile up to many gigabytes."""
    study = foreplan.simulate("noisy-jump", "discounted-pruning", 50).study
    agent = make_agent(study.task, "discounted-pruning", 3)
    simulator, rng = Simulator(agent, study.blocks), np.random.default_rng(0)
    values = {parameter.name: rng.random((50, 1)) for parameter in agent.parameters}
    simulator.play(values, rng)
    gc.disable()
    tracemalloc.start()
    try:
        simulator.play(values, rng)
        held, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held < peak / 100
