"""The stages of a session, in order. A participant's progress is a position among them."""

from typing import NamedTuple

import numpy as np

from foreplan.experiment.protocol import Protocol, Row
from foreplan.experiment.tables import board


class Round(NamedTuple):
    """A block as it is played. `place` counts from 1 to `total`, whatever numbers the design gives its blocks."""

    practice: bool
    place: int
    total: int
    design: Row
    board: Row


class Stage(NamedTuple):
    """One thing to respond to. A `step` has its `round`, and a `break` the round before it."""

    name: str
    round: Round | None = None
    step: int = 0

    def planet(self, last_landing: int | None) -> int:
        """Where the ship is at this step."""
        assert self.round is not None
        return int(self.round.board["start"] if self.step == 1 or last_landing is None else last_landing)

    def shown(self, last_landing: int | None = None) -> Row:
        """What the page needs to know of the round."""
        if self.round is None:
            return {}
        if self.name == "break":
            return {"values": {"played": self.round.place}}
        practice, place, total, _, table = self.round
        where = {"step": self.step, "planet": self.planet(last_landing)}
        return {"practice": practice, "place": place, "total": total, "board": table, **where}


class Schedule:
    """Sessions differ only in the order of the main blocks, so all other stages have the same position in each."""

    def __init__(self, protocol: Protocol) -> None:
        practice, self._rounds = (
            [
                Round(blocks is protocol.practice, place, len(blocks), block, board(protocol.task, block))
                for place, block in enumerate(blocks, 1)
            ]
            for blocks in (protocol.practice, protocol.design)
        )
        self._opening = [
            Stage("instructions"),
            *([Stage("practice")] if practice else []),
            *(Stage("step", each, step + 1) for each in practice for step in range(each.design["steps"])),
            Stage("quiz"),
            Stage("ready"),
        ]
        self._closing = [
            Stage("debriefing"),
            Stage("lottery"),
            *([Stage("bis15")] if protocol.bis15_key else []),
            Stage("prize"),  # after the last question, so that winning or losing colours no answer
            Stage("done"),
        ]
        self._steps = np.array([block["steps"] for block in protocol.design])
        self._breaks = np.zeros_like(self._steps)
        if protocol.break_every:
            self._breaks[protocol.break_every - 1 : -1 : protocol.break_every] = 1
        self._main = range(len(self._opening), len(self._opening) + int(self._steps.sum() + self._breaks.sum()))

    def stage(self, position: int, seed: int | None = None) -> Stage:
        """The stage in the session whose blocks `seed` shuffles. Without one, they come in the design's order."""
        if position not in self._main:
            return self._opening[position] if position < self._main.start else self._closing[position - self._main.stop]
        # Of NumPy's generators, only this one is promised to give the same numbers in every version.
        order = (
            np.arange(len(self._steps)) if seed is None else np.random.RandomState(seed).permutation(len(self._steps))
        )
        lengths = self._steps[order] + self._breaks
        starts = self._main.start + np.cumsum(lengths) - lengths
        place = int(np.searchsorted(starts, position, "right"))
        current, step = self._rounds[order[place - 1]]._replace(place=place), position - int(starts[place - 1]) + 1
        return Stage("step", current, step) if step <= current.design["steps"] else Stage("break", current)

    def game(self) -> list[Stage]:
        """The stages up to the last block, in the design's order."""
        return [self.stage(position) for position in range(self._main.stop)]
