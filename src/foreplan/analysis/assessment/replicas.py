"""The fitted study as its own participants would play it again, from posterior draws."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import starmap

import numpy as np

from foreplan.analysis.estimated import Estimated
from foreplan.data import Study
from foreplan.data.indices import logged_gains, trial_indices
from foreplan.inference.hierarchy import Draw
from foreplan.model.appraisal import memories, python_scan
from foreplan.model.copies import copies_at_once, repeated
from foreplan.model.simulation import Course, Simulator, hidden_columns, quirks_of_shape
from foreplan.parallel import Result, side_by_side


def observed_course(study: Study) -> Course:
    """As one copy, with as many steps as a simulation has. A missed response has a state and no action."""
    trials, steps = trial_indices(study), 1 if study.task.sliding else study.blocks["steps"].max()
    indices, gain = np.full((3, steps, 1, len(study.blocks)), -1), np.full((steps, 1, len(study.blocks)), np.nan)
    indices[:, trials.step, 0, trials.block] = trials.state, trials.action, trials.next_state
    gain[trials.step, 0, trials.block] = logged_gains(study)
    return Course(indices[0], indices[1], indices[2], gain, np.zeros(gain.shape[1:], int))


class Stopping:
    """How many steps each block was allowed, in a study that cut some short.

    A block that reached a final state might have gone on, so its limit is drawn from the others' (Kaplan and Meier).
    """

    def __init__(self, study: Study, simulator: Simulator) -> None:
        trials, rules, problem = trial_indices(study), simulator.rules, simulator.true_problem
        self.length, horizon = np.bincount(trials.block), simulator.horizon
        last = np.cumsum(self.length) - 1
        end = trials.next_state[last]
        self.ended = (end >= 0) & rules.final[problem, rules.rule_step(trials.step[last]), end]
        step = np.arange(1, horizon.max() + 1)[:, None]
        could_go_on = (step < horizon) & (step <= self.length - self.ended)
        self.hazard = (could_go_on & (step == self.length)).sum(1) / could_go_on.sum(1).clip(1)

    def limits(self, rng: np.random.Generator, rows: np.ndarray) -> np.ndarray:
        """For an array of the study's blocks."""
        limit, is_open = self.length[rows], self.ended[rows]
        while (is_open := is_open & (limit < len(self.hazard))).any():
            is_open &= rng.random(rows.shape) >= self.hazard[limit - 1]
            limit = limit + is_open
        return limit


class Replicas:
    """Replicas miss the responses that the study missed, and stop where it stopped.

    Where the study does not state odds that drift, each block is played after the real blocks before it.
    """

    def __init__(self, estimated: Estimated) -> None:
        self.estimated, study = estimated, estimated.study
        self.simulator, self.observed = Simulator(estimated.agent, study.blocks), observed_course(study)
        self.stopping = Stopping(study, self.simulator)
        self.after_real_blocks = estimated.agent.remembers and bool(hidden_columns(study.task, study.blocks))

    def play(self, draws: Draw, rng: np.random.Generator, summarise: Callable[[Course], Result]) -> Iterator[Result]:
        """A copy for each of the draws. Each summary is of a few of them."""
        each, width = list(starmap(Draw, zip(*draws, strict=True))), copies_at_once(self.estimated.model, len(draws.z))
        cases = ((each[start : start + width], *rng.spawn(1)) for start in range(0, len(each), width))
        return side_by_side(lambda *case: summarise(self._copies(*case)), cases)

    def _copies(self, draws: list[Draw], rng: np.random.Generator) -> Course:
        model, observed = self.estimated.model, self.observed
        each, people = [model.design.values(np, draw.z[..., None], draw.u) for draw in draws], len(model.layout.row)
        values = {
            name: np.concatenate([np.broadcast_to(one[name], (people, one[name].shape[-1])) for one in each])
            for name in each[0]
        }
        memory = None
        if self.after_real_blocks:
            seen = repeated(model.observations, len(draws))
            memory = memories(np, python_scan, seen, seen.history, values)[0]  # type: ignore[arg-type]
        has_quirks = model.population.items.quirk_of is not None
        quirks = np.stack([self._quirks(draw, rng) for draw in draws], 1) if has_quirks else None
        course = self.simulator.play(values, rng, quirks, len(draws), memory)
        limit = self.stopping.limits(rng, np.tile(np.arange(len(model.layout.slot)), (len(draws), 1)))
        missed = (observed.state >= 0) & (observed.action < 0)
        unseen = missed | (np.arange(len(missed))[:, None, None] >= limit)
        return course._replace(action=np.where(unseen, -1, course.action))

    def _quirks(self, draw: Draw, rng: np.random.Generator) -> np.ndarray:
        """The fitted ones, and new ones for situations that have none."""
        task, simulator = self.estimated.agent.task, self.simulator
        shape = len(task.actions) - 1, simulator.distinct.max() + 1, simulator.steps, len(task.states)
        quirks = quirks_of_shape(shape, self.estimated.named_spreads(draw.spreads), rng)
        (block, step, state), place = self._situations
        quirks[:, block, step, state] = draw.u[place + np.arange(len(quirks))[:, None]]
        return quirks

    @cached_property
    def _situations(self) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """The distinct block, step and state of each quirk, and its place in u."""
        trials, quirk_of = trial_indices(self.estimated.study), np.asarray(self.estimated.population.items.quirk_of)
        place, row = np.unique(quirk_of, return_index=True)
        place, row = place[place >= 0], row[place >= 0]
        return (self.simulator.distinct[trials.block[row]], trials.step[row], trials.state[row]), place
