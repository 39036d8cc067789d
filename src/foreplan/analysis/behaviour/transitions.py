"""What kind of transition each step was, and how long the next response took."""

import numpy as np
import pandas as pd

from foreplan.agents.gains import reference_policy
from foreplan.agents.policies import batches
from foreplan.analysis.behaviour.breakdowns import Breakdown, Factor, People, cell_means
from foreplan.analysis.behaviour.measures import usable_times
from foreplan.data import Study
from foreplan.data.indices import trial_indices

KINDS = ("certain", "hit", "miss, same best action", "miss, new best action")
FEWEST_RESPONSES = 5


def step_kinds(study: Study) -> pd.DataFrame:
    """For each row of the trials: its `block` (a row of `study.blocks`), its `kind`, and whether it was `risky`.

    `kind` indexes `KINDS`. It is -1 for a block's last step, for a missed response, and where no one outcome is the
    likeliest. A miss has a new best action if none that would be optimal after a hit is optimal now. `risky` is 1 or
    0 where both an uncertain and a certain action were open, and missing elsewhere.
    """
    task, trials = study.task, study.trials
    block, step, state, action, landed = trial_indices(study)
    kind, risky = np.full(len(trials), -1), np.full(len(trials), np.nan)
    for batch in batches(task, study.blocks):
        policy, problem_of = reference_policy(task, "full", batch), np.full(len(study.blocks), -1)
        problem_of[batch.rows] = batch.problem
        for now in range(batch.horizon):
            rows = np.flatnonzero((problem_of[block] >= 0) & (step == now) & (action >= 0))
            rules, problem = batch.at(now), problem_of[block[rows]]
            here, taken = (problem, state[rows]), (problem, state[rows], action[rows])
            certain = np.isclose(rules.probability[..., 0], 1)
            has_choice = (certain & rules.available).any(-1) & (~certain & rules.available).any(-1)
            risky[rows] = np.where(has_choice[here], ~certain[taken], np.nan)
            if now + 1 < batch.horizon:
                chances, target = rules.probability[taken], rules.next_state[taken][:, 0]
                best = policy(batch.horizon, now + 1) > 0
                same = (best[problem, target] & best[problem, landed[rows]]).any(-1)
                unaimed = np.isclose(chances[:, 1:], chances[:, :1]).any(1) | (landed[rows] < 0)
                kind[rows] = np.select([unaimed, certain[taken], landed[rows] == target, same], [-1, 0, 1, 2], 3)
    return pd.DataFrame({"block": block, "kind": kind, "risky": risky})


def risk_taken(kinds: pd.DataFrame) -> pd.DataFrame:
    """The steps that offered a certain and an uncertain action: their `block`, and 100 or 0 for `risky`."""
    return kinds.assign(risky=100 * kinds["risky"]).dropna()


def replanning_breakdowns(study: Study, people: People, kinds: pd.DataFrame) -> list[Breakdown]:
    """After every transition; and after a block's first alone, so that all kinds leave as many steps to plan."""
    step = study.trials["step"].to_numpy(int)
    later = np.flatnonzero(step > 1)
    person, before = people.of_block[kinds["block"].to_numpy()[later]], kinds["kind"].to_numpy()[later - 1]
    times = usable_times(study.trials.filter(["rt", "action"]).iloc[later], person)
    factors = [Factor("transition", KINDS, before)]
    if step.max() > 2:
        factors.append(Factor("first transition", KINDS, np.where(step[later] == 2, before, -1)))
    cells = (cell_means("replanning_time", people, factor, times, person) for factor in factors)
    return [cell._replace(values=np.where(cell.counts >= FEWEST_RESPONSES, cell.values, np.nan)) for cell in cells]
