"""What the logs of the space tasks share: arrays with one entry per block, which become rows of the trial table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foreplan.data import limits
from foreplan.data.tables import cells
from foreplan.errors import InputError
from foreplan.tasks import NOISY_JUMP, Task, ring

_COSTS = [column.name for column in ring.COST_COLUMNS]
_PLANETS = [column.name for column in ring.PLANET_COLUMNS]


class SpaceLog(NamedTuple):
    """One participant's log. Arrays are floats with blocks on the first axis, and NaN where nothing was recorded.

    Planets, planet types and actions count from 1, and so does `uncertainty`: the noise level or the uncertain planet.
    `points` are running totals, and `rt` is in seconds per step. `usual_costs` are those of the program that wrote it.
    """

    task: Task
    planet_types: np.ndarray
    uncertainty: np.ndarray
    steps: np.ndarray
    states: np.ndarray
    actions: np.ndarray
    points: np.ndarray
    rt: np.ndarray
    starting_points: float
    usual_costs: tuple[float, ...]


class Played(NamedTuple):
    """A log's rows as columns of numbers. `costs` holds NaN for an action whose cost the log does not show."""

    task: Task
    columns: dict[str, np.ndarray]
    costs: list[float]
    usual_costs: tuple[float, ...]


def field(record: Any, name: str) -> Any:
    """The entry at a dotted name such as `responses.RT`."""
    for key in name.split("."):
        if not isinstance(record, Mapping) or key not in record:
            raise InputError(f"{name} is missing.")
        record = record[key]
    return record


def block_array(record: Any, name: str, ndim: int) -> np.ndarray:
    """A field as floats with blocks on the first axis. Short rows are padded with NaN."""
    entries = field(record, name)
    try:
        if len(entries) > limits.BLOCKS_IN_LOG:
            raise OverflowError(f"{limits.BLOCKS_IN_LOG:,} blocks")
        array = _rectangle(entries) if ndim == 2 and isinstance(entries, list) else np.array(entries, float)
        if array.ndim != ndim or np.isinf(array).any():
            raise ValueError
    except OverflowError as error:
        raise InputError(f"{name} is beyond the limit: {error}.") from error
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} does not hold {('a number', 'a list of numbers')[ndim - 1]} for each block."
        ) from error
    return array


def _rectangle(rows: list[Any]) -> np.ndarray:
    if set(map(type, rows)) != {list}:
        if not all(row is None or isinstance(row, list) for row in rows):
            raise TypeError
        rows = [row or [] for row in rows]
    widths = set(map(len, rows))
    width = max(widths, default=0)
    if width > limits.STEPS + 1:
        raise OverflowError(f"{limits.STEPS} steps in a block")
    if len(widths) > 1:
        rows = [row + [None] * (width - len(row)) for row in rows]
    return np.fromiter(chain.from_iterable(rows), float, len(rows) * width).reshape(len(rows), width)


def noise_levels(names: Any, where: str) -> np.ndarray:
    """Noise levels as numbers from 1, with NaN for anything else."""
    if not isinstance(names, list):
        raise InputError(f"{where} does not hold a noise level for each block.")
    number = {level: index for index, level in enumerate(_uncertainty(NOISY_JUMP)[1], 1)}
    return np.array([number.get(name.strip().lower()) if isinstance(name, str) else None for name in names], float)


def played_steps(log: SpaceLog) -> Played:
    """The steps that were played. One without an action is a missed response, unless the log has ended by then."""
    blocks = max(len(log.actions), len(log.states))
    width = max(log.actions.shape[1], log.states.shape[1] - 1, 1)
    actions, points, rt = (_padded(array, blocks, width) for array in (log.actions, log.points, log.rt))
    states = _padded(log.states, blocks, width + 1)
    steps, uncertainty = (_padded(array[:, None], blocks, 1)[:, 0] for array in (log.steps, log.uncertainty))
    happened = ~np.isnan(actions) | ~np.isnan(states[:, 1:])
    ongoing = np.logical_or.accumulate(happened.ravel()[::-1])[::-1].reshape(happened.shape)
    block, step = np.nonzero(happened | (ongoing & ~np.isnan(states[:, :-1]) & (np.arange(width) < steps[:, None])))

    def refuse(faulty: np.ndarray, problem: str) -> None:
        if faulty.any():
            row = np.argwhere(faulty)[0, 0]
            raise InputError(f"block {block[row] + 1}, step {step[row] + 1}: {problem}.")

    def index(values: np.ndarray, count: int, what: str, *, required: bool = True) -> np.ndarray:
        if required:
            refuse(np.isnan(values), f"{what} is missing or unknown")
        refuse(
            (values < 1) | (values > count) | (values > np.floor(values)),
            f"{what} is not a whole number from 1 to {count}",
        )
        return np.where(np.isnan(values), 0, values).astype(int) - 1

    if len(block) and log.planet_types.shape[1] != len(ring.PLANETS):
        raise InputError(f"its blocks have {log.planet_types.shape[1]} planets, not {len(ring.PLANETS)}.")
    refuse(block >= len(log.actions), "the list of actions ends before the list of states")
    types = index(_padded(log.planet_types, blocks, len(ring.PLANETS))[block], len(ring.VALUES), "a planet's type")
    values = np.array(ring.VALUES)[types]
    name, levels = _uncertainty(log.task)
    action = index(actions[block, step], len(ring.ACTIONS), "the action", required=False)
    landed = index(states[block, step + 1], len(ring.PLANETS), "the planet reached", required=False)
    total = points[block, step]
    complete = (action >= 0) & (np.arange(len(block)) < len(block) - 1)
    refuse(complete & (landed < 0), "the planet reached is missing")
    refuse(complete & np.isnan(total), "the points are missing")

    reward = np.diff(total, prepend=log.starting_points)
    gain = np.where(landed >= 0, values[np.arange(len(block)), landed], np.nan)
    seconds = rt[block, step]
    columns = {
        "block": block + 1,
        "step": step + 1,
        "steps": index(steps[block], limits.STEPS, "the number of steps") + 1,
        **dict(zip(_PLANETS, values.T, strict=True)),
        name: index(uncertainty[block], len(levels), name),
        "state": index(states[block, step], len(ring.PLANETS), "the planet", required=False),
        "action": action,
        "next_state": landed,
        "reward": reward,
        "rt": np.where(seconds < 0, np.nan, seconds),
        "gain": gain,
    }
    costs = [_commonest((gain - reward)[action == each]) for each in range(len(ring.ACTIONS))]
    return Played(log.task, columns, costs, log.usual_costs)


def trial_rows(task: Task, logs: Sequence[Played]) -> pd.DataFrame:
    """The logs as one trial table. A cost that a log does not show is taken from the others of its kind."""
    columns = {name: np.concatenate([log.columns[name] for log in logs]) for name in logs[0].columns}
    costs = np.array([log.costs for log in logs])
    for usual_costs in {log.usual_costs for log in logs}:
        alike = np.array([log.usual_costs == usual_costs for log in logs])
        for shown, usual in zip(costs.T, usual_costs, strict=True):
            shown[alike & np.isnan(shown)] = np.nan_to_num(_commonest(shown[alike]), nan=usual)
    costs = np.repeat(costs, [len(log.columns["step"]) for log in logs], axis=0)
    columns |= {name: cells.compact(cost) for name, cost in zip(_COSTS, costs.T, strict=True)}

    action = columns["action"]
    by_rule = columns.pop("gain") - costs[np.arange(len(action)), action]
    columns["reward"] = np.where(np.isnan(columns["reward"]) & (action >= 0), by_rule, columns["reward"])
    name, levels = _uncertainty(task)
    return pd.DataFrame(columns | {name: cells.labels(levels, columns[name])})


def _uncertainty(task: Task) -> tuple[str, tuple[Any, ...]]:
    """The name and values of the column in which the two space tasks differ."""
    return next((name, tuple(values or ())) for name, values, _ in task.columns if name not in _PLANETS + _COSTS)


def _commonest(costs: np.ndarray) -> float:
    """The most frequent of the possible costs (the lowest of equals), or NaN."""
    tally = Counter(costs[costs >= 0].round(9).tolist())
    return max(sorted(tally), key=tally.__getitem__, default=np.nan)


def _padded(array: np.ndarray, rows: int, columns: int) -> np.ndarray:
    if array.shape == (rows, columns):
        return array
    part = array[:rows, :columns]
    padded = np.full((rows, columns), np.nan)
    padded[: part.shape[0], : part.shape[1]] = part
    return padded
