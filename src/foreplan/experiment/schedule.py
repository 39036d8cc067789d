"""The stages of a session, in order. A participant's progress is an index into this list."""

from typing import NamedTuple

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

    def shown(self, planet: int | None) -> Row:
        """What the page needs to know of the round, with the ship at `planet`."""
        if self.round is None:
            return {}
        if self.name == "break":
            return {"values": {"played": self.round.place}}
        practice, place, total, _, table = self.round
        return {
            "practice": practice,
            "place": place,
            "total": total,
            "board": table,
            "step": self.step,
            "planet": planet,
        }


def make_schedule(protocol: Protocol) -> list[Stage]:
    def steps(blocks: list[Row], practice: bool, break_every: int) -> list[Stage]:
        stages = []
        for place, block in enumerate(blocks, 1):
            current = Round(practice, place, len(blocks), block, board(protocol.task, block))
            stages += [Stage("step", current, step) for step in range(1, block["steps"] + 1)]
            if break_every and place % break_every == 0 and place < len(blocks):
                stages.append(Stage("break", current))
        return stages

    return [
        Stage("instructions"),
        *([Stage("practice")] if protocol.practice else []),
        *steps(protocol.practice, True, 0),
        Stage("quiz"),
        Stage("ready"),
        *steps(protocol.design, False, protocol.break_every),
        Stage("debriefing"),
        Stage("lottery"),
        *([Stage("bis15")] if protocol.bis15_key else []),
        Stage("prize"),  # after the last question, so that winning or losing colours no answer
        Stage("done"),
    ]
