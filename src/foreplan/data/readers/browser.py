"""The reader of JSON logs from the browser versions of both space tasks."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from foreplan.data.readers.space_log import SpaceLog, block_array, field, noise_levels
from foreplan.errors import InputError
from foreplan.tasks import NOISY_JUMP, UNCERTAIN_PLANET

_LOG_NAME = re.compile(r"(space_adventure_pd(_inv)?-results|sat_pruning)(?!.*(train|debrief)).*\.json", re.I)
_USUAL_COSTS = (0.0, 0.0)
_UNCERTAIN_PLANET_STEPS = 3


def is_log_name(name: str) -> bool:
    return _LOG_NAME.fullmatch(name) is not None


def participant_of(path: Path) -> str:
    return path.parent.name


def parse_json(content: bytes) -> Any:
    """JSON that is bare, or wrapped as {"data": "<JSON as a string>"}."""
    if not content.strip():
        raise InputError("the file is empty.")
    try:
        record = json.loads(content)
        inner = record.get("data", record) if isinstance(record, dict) and "states" not in record else record
        return json.loads(inner) if isinstance(inner, str) else inner
    except RecursionError as error:
        raise InputError("its JSON is nested too deeply.") from error
    except ValueError as error:
        raise InputError(f"not valid JSON, or cut short ({error}).") from error


def parse(path: Path, content: bytes) -> SpaceLog | None:
    """The log, or None for a file that is not named like one and does not look like one."""
    record = parse_json(content)
    if not is_log_name(path.name) and not (isinstance(record, dict) and "planetConfigurations" in record):
        return None
    planet_types = block_array(record, "planetConfigurations", 2)
    points = block_array(record, "points", 2)
    rt = np.diff(block_array(record, "responses.RT", 2), prepend=0) / 1000
    if "NoisyPlanet" in record or path.name.lower().startswith("sat_pruning"):
        task, uncertainty = UNCERTAIN_PLANET, block_array(record, "NoisyPlanet", 1)
        # This task's program leaves 0 in place of the numbers of steps, and times a game-over's block differently.
        conditions = record.get("conditions")
        has_steps = isinstance(conditions, dict) and conditions.get("notrials")
        if len(points) == len(rt) > 0 and (points[-1] <= 0).any():
            rt[-1, 1:] = np.nan
    else:
        task, uncertainty = NOISY_JUMP, noise_levels(field(record, "conditions.noise"), "conditions.noise")
        has_steps = True
    steps = (
        block_array(record, "conditions.notrials", 1)
        if has_steps
        else np.full(len(planet_types), _UNCERTAIN_PLANET_STEPS)
    )
    states, actions = block_array(record, "states", 2), block_array(record, "responses.actions", 2)
    starting_points = block_array({"startingPoints": [record.get("startingPoints")]}, "startingPoints", 1)[0]
    return SpaceLog(task, planet_types, uncertainty, steps, states, actions, points, rt, starting_points, _USUAL_COSTS)
