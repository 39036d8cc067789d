"""What the page is told in place of rules: each block as a table, and the instructions with their pictures."""

from typing import Any

from foreplan.experiment.protocol import Protocol, Row
from foreplan.experiment.texts import phrase
from foreplan.tasks import built_in_task, noisy_jump, ring, uncertain_planet

STARTING_POINTS = 300
_PAGE_TEXTS = (
    *("buttons.", "board.", "planets.", "notices.", "problems.", "lab."),
    *("quiz.wrong", "title", "language", "direction"),
)
_CHANCES = {"hit": uncertain_planet.HIT, **{f"hit_{level}": hit for level, hit in noisy_jump.HIT.items()}}
_EXAMPLE = {
    **dict(zip((column.name for column in ring.PLANET_COLUMNS), (0, 10, -10, 20, -20, 10), strict=True)),
    **{column.name: 0 for column in ring.COST_COLUMNS},
    **{"steps": 3, "start": 1, "uncertain_planet": 3, "noise": "high"},
}


def board(task_name: str, block: Row) -> Row:
    """The block's planets in ring order, and for each one where its flights aim, what they cost and may bring."""
    task = built_in_task(task_name)
    shown = {name: block[name] for name in task.column_names}

    def flight(planet: int, action: str) -> Row:
        transition = task.rule(shown, 0, planet, action)
        assert transition is not None
        return {
            "target": max(transition.outcomes, key=lambda outcome: outcome.probability).state,
            "cost": transition.cost,
            "outcomes": [
                {"next_state": state, "probability": probability, "reward": reward - transition.cost}
                for state, probability, reward in transition.outcomes
            ],
        }

    planets = [
        {
            "value": block[column.name],
            "storm": planet == shown.get("uncertain_planet"),
            "flights": {action: flight(planet, action) for action in task.actions},
        }
        for planet, column in zip(ring.PLANETS, ring.PLANET_COLUMNS, strict=True)
    ]
    return {"steps": block["steps"], "start": block["start"], "noise": shown.get("noise"), "planets": planets}


def page_tables(protocol: Protocol) -> Row:
    """What the page needs for any participant. Anyone may see it."""
    horizons = sorted({block["steps"] for block in protocol.design})
    return {
        "texts": {name: text for name, text in protocol.texts.items() if name.startswith(_PAGE_TEXTS)},
        "values": {
            "blocks": len(protocol.design),
            "practice": len(protocol.practice),
            "steps": "–".join(map(str, dict.fromkeys((horizons[0], horizons[-1])))),
        },
        "instructions": _instructions(protocol),
        "planet_values": ring.VALUES,
        "starting_points": STARTING_POINTS,
        "full_bar": {"practice": _full_bar(protocol.practice), "main": _full_bar(protocol.design)},
        "keys": protocol.keys,
        "flight_ms": protocol.flight_ms,
        "id_parameter": protocol.id_parameter,
        "sessions": protocol.sessions,
        "lab": protocol.lab,
    }


def _full_bar(blocks: list[Row]) -> float:
    """The points that fill the bar: as if two flights in three landed on their block's best planet."""
    best = sum(block["steps"] * max(0, *(block[column.name] for column in ring.PLANET_COLUMNS)) for block in blocks)
    return STARTING_POINTS + max(best * 2 / 3, STARTING_POINTS)


def _instructions(protocol: Protocol) -> list[Row]:
    example = board(protocol.task, _EXAMPLE)
    calm = {**example, "noise": None, "planets": [{**planet, "storm": False} for planet in example["planets"]]}
    pictures: dict[str, dict[str, Any]] = {
        "welcome": {"board": calm, "routes": []},
        "planets": {"legend": True},
        "move": {"board": calm, "routes": ["move"]},
        f"{protocol.task}-jump": {"board": calm, "routes": ["jump"]},
        f"{protocol.task}-risk": {"board": example},
        "costs": {},
        "rounds": {},
    }
    if not any(block[column.name] for block in protocol.design for column in ring.COST_COLUMNS):
        del pictures["costs"]
    values = {name: f"{100 * chance:g}" for name, chance in _CHANCES.items()} | {"start": str(STARTING_POINTS)}
    return [
        {part: phrase(protocol.texts, f"instructions.{name}.{part}", **values) for part in ("title", "text")} | picture
        for name, picture in pictures.items()
    ]
