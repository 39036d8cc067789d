"""The reader of MATLAB logs of the noisy-jump task."""

import io
import pickle
import re
import struct
import subprocess
import sys
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from foreplan.data import limits
from foreplan.data.readers.space_log import SpaceLog, block_array, field, noise_levels
from foreplan.errors import InputError
from foreplan.tasks import NOISY_JUMP

_ID_IN_NAME = [
    re.compile(pattern, re.I)
    for pattern in (
        r"[a-z]\d\d_(.+?)_spacetask",
        r"(.+?)_[a-z]\d\d_spacetask",
        r"(?:training_)?part_(.+?)_(?:\d{1,2}-\w{3}-\d{4}|\d{4}-\d\d-\d\d)",
        r"[a-z]+\d+_(\d+)_spacetask",
        r"(\d+)_[a-z]+\d+_spacetask",
        r"part_([^_]+)_\d",
    )
]
_SCRATCH_NAME = re.compile(r"(te?mp_?(data)?|matlab)([ -].*)?\.mat", re.I)
_USUAL_COSTS = (2.0, 5.0)
_TRAINING_BLOCKS = 20
_HEADER_BYTES = 128
_COMPRESSED = 15
_LOAD = (
    "import io, pickle, sys; from scipy.io import loadmat; "
    "pickle.dump(loadmat(io.BytesIO(sys.stdin.buffer.read()), variable_names=['data']), sys.stdout.buffer)"
)


def is_scratch_name(name: str) -> bool:
    """The task's running backup of whoever played last, or a workspace saved under MATLAB's default name."""
    return _SCRATCH_NAME.fullmatch(name) is not None


def participant_of(path: Path) -> str:
    return next((found[1] for pattern in _ID_IN_NAME if (found := pattern.match(path.stem))), path.stem)


def parse(path: Path, content: bytes) -> SpaceLog | None:
    """The log, or None for a training log or another program's file."""
    try:
        record = _load(content)
    except InputError:
        if "train" in path.name.lower():
            return None
        raise
    if not isinstance(record, dict) or not ("PlanetConf" in record or {"States", "Responses", "Points"} <= set(record)):
        return None
    states, actions = block_array(record, "States", 2), block_array(record, "Responses.Keys", 2)
    if _is_training(states, actions):
        return None
    points = block_array(record, "Points", 2)
    _forget_unflown_step(states, points)
    return SpaceLog(
        task=NOISY_JUMP,
        planet_types=block_array(record, "PlanetConf", 2),
        uncertainty=noise_levels(field(record, "Conditions.noise"), "Conditions.noise"),
        steps=block_array(record, "Conditions.notrials", 2).ravel(),
        states=states,
        actions=actions,
        points=points,
        rt=block_array(record, "Responses.RT", 2),
        starting_points=np.nan,
        usual_costs=_USUAL_COSTS,
    )


def _is_training(states: np.ndarray, actions: np.ndarray) -> bool:
    """Training logs are short, and every block lacks the state after its last action."""
    if len(states) != len(actions) or len(actions) > _TRAINING_BLOCKS:
        return False
    taken, visited = np.isfinite(actions).sum(1), np.isfinite(states).sum(1)
    return bool(taken.any() and (visited == taken)[taken > 0].all())


def _forget_unflown_step(states: np.ndarray, points: np.ndarray) -> None:
    """When a key's cost ends the game, or Escape does, the rocket never flies and its planet is written down again."""
    for block, place in np.argwhere(np.isfinite(states))[-1:]:
        unpaid = block < len(points) and np.isnan(points[block, place - 1 : place]).all()
        if place and unpaid and states[block, place] == states[block, place - 1]:
            states[block, place] = np.nan


def _load(content: bytes) -> Any:
    """The variable `data`, or None."""
    from scipy.io import loadmat

    try:
        if content.startswith(b"MATLAB 7.3"):
            return _refuse_hdf5_log(content)
        if not _has_checksums(content):  # damage can then crash SciPy's reader, so another process runs it
            child = subprocess.run([sys.executable, "-P", "-c", _LOAD], input=content, capture_output=True)
            if child.returncode:
                raise ValueError("its structure is broken")
            return _plain(pickle.loads(child.stdout).get("data"))
        return _plain(loadmat(io.BytesIO(content), variable_names=["data"]).get("data"))
    except InputError:
        raise
    except Exception as error:  # SciPy raises a dozen kinds on damaged files
        raise InputError(f"not a readable MATLAB file ({error}).") from error


def _refuse_hdf5_log(content: bytes) -> None:
    import h5py

    with h5py.File(io.BytesIO(content)) as file:
        if "data/PlanetConf" in file:
            raise InputError("it is in MATLAB's 7.3 format. Save it again with save(name, 'data', '-v7').")


def _has_checksums(content: bytes) -> bool:
    """Whether every variable is compressed, as MATLAB saves them. SciPy neither verifies nor bounds them beforehand."""
    order = "<" if content[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else ">"
    place, room, kinds = _HEADER_BYTES, limits.LOG_BYTES, set[bool]()
    while place < len(content) and content.startswith(b"MATLAB"):
        kind, size = struct.unpack_from(f"{order}II", content, place)
        place, kinds = place + 8 + size, kinds | {kind == _COMPRESSED}
        if kind == _COMPRESSED and room >= 0:
            room -= len(zlib.decompressobj().decompress(content[place - size : place], room + 1))
    if room < 0:
        raise limits.TooLargeError(f"more than {limits.LOG_BYTES // limits.MB} MB when unpacked, which is the limit.")
    if content.startswith(b"MATLAB") and (place > len(content) or not kinds):
        raise ValueError("it is cut short")
    return kinds == {True}


def _plain(value: Any) -> Any:
    """Structs as dictionaries, and cell arrays and text as lists. Matrices keep both axes, also with one block."""
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.names:
        return {name: _plain(value.flat[0][name]) for name in value.dtype.names} if value.size else None
    if value.dtype.kind == "U":
        return value.tolist()
    if value.dtype.kind == "O":
        return [cell.item() if isinstance(cell, np.ndarray) and cell.size == 1 else None for cell in value.flat]
    return value
