"""Random players, and writers that put their games into each log format. The rules are spelled out here on purpose."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

JUMP = {1: 5, 2: 4, 3: 5, 4: 6, 5: 2, 6: 2}
PLANETS = [f"planet{planet}" for planet in range(1, 7)]


def _play(participant="007", seed=0, blocks=4, task="noisy-jump", costs=(0, 0), steps=(3,), jumping=0.5):
    rng = np.random.default_rng(seed)
    rows = []
    for block in range(1, blocks + 1):
        values = dict(zip(PLANETS, rng.choice([-20, -10, 0, 10, 20], 6).tolist(), strict=True))
        noise, uncertain, state = str(rng.choice(["low", "high"])), *rng.integers(1, 7, 2).tolist()
        horizon = steps[block % len(steps)]
        for step in range(1, horizon + 1):
            jump = bool(rng.random() < jumping)
            if task == "noisy-jump":
                target, risky, own = JUMP[state] if jump else state % 6 + 1, jump, {"noise": noise}
            else:
                target, own = (state + jump) % 6 + 1, {"uncertain_planet": uncertain}
                risky = target == uncertain
            landed = (target - 1 + int(rng.choice([-1, 0, 0, 1])) * risky) % 6 + 1
            rows.append(
                {"participant": participant, "block": block, "step": step, "steps": horizon, **values, **own}
                | {"move_cost": costs[0], "jump_cost": costs[1], "state": state, "action": ("move", "jump")[jump]}
                | {"next_state": landed, "reward": float(values[f"planet{landed}"] - costs[jump])}
                | {"rt": int(rng.integers(200, 9000)) / 1000}
            )
            state = landed
    return pd.DataFrame(rows).astype({"next_state": "Int64"})


def _per_block(trials, values):
    return [part.tolist() for _, part in pd.Series(np.asarray(values)).groupby(trials["block"].to_numpy())]


def _arrays(trials, points):
    first = trials[trials["step"] == 1]
    landings = _per_block(trials, trials["next_state"].astype(int))
    return (
        first,
        (first[PLANETS] // 10 + 3).to_numpy().tolist(),
        [[start, *rest] for start, rest in zip(first["state"].tolist(), landings, strict=True)],
        _per_block(trials, (trials["action"] == "jump") + 1),
        _per_block(trials, points + trials["reward"].cumsum()),
    )


def _write_browser(folder, trials, edit=None, wrapped=True, name=None):
    first, types, states, actions, points = _arrays(trials, 350)
    elapsed = (trials["rt"] * 1000).round().groupby(trials["block"]).cumsum()
    record = {"startingPoints": 350, "planetConfigurations": types, "states": states, "points": points, "group": 0}
    record["responses"] = {"actions": actions, "RT": _per_block(trials, elapsed)}
    if "noise" in trials:
        record["conditions"] = {"noise": first["noise"].tolist(), "notrials": first["steps"].tolist()}
    else:
        record |= {"conditions": {"noise": 0, "notrials": 0}, "NoisyPlanet": first["uncertain_planet"].tolist()}
    if edit:
        edit(record)
    name = name or ("space_adventure_pd-results.json" if "noise" in trials else "SAT_pruning.json")
    path = folder / trials["participant"].iloc[0] / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"data": json.dumps(record)} if wrapped else record))
    return path


def _write_matlab(path, trials, edit=None, planned=None):
    first, types, states, actions, points = _arrays(trials, 990)

    def matrix(rows, width):
        padded = np.full((planned or len(rows), width), np.nan)
        for block, row in enumerate(rows):
            padded[block, : len(row)] = row
        return (
            padded if np.isnan(padded).any() or (padded != padded.astype(np.uint8)).any() else padded.astype(np.uint8)
        )

    record = {"PlanetConf": matrix(types, 6), "States": matrix(states, 4) * 1.0, "Points": matrix(points, 3) * 1.0}
    record["Responses"] = {"Keys": matrix(actions, 3) * 1.0, "RT": matrix(_per_block(trials, trials["rt"]), 3)}
    record["Conditions"] = {
        "noise": np.array(first["noise"].tolist(), object),
        "notrials": matrix(first[["steps"]].to_numpy(), 1),
    }
    if edit:
        edit(record)
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, {"data": record}, do_compression=True)
    return path


@pytest.fixture(scope="session")
def play():
    return _play


@pytest.fixture(scope="session")
def write_browser():
    return _write_browser


@pytest.fixture(scope="session")
def write_matlab():
    return _write_matlab


@pytest.fixture(scope="session")
def players():
    """The trial table of some random players."""
    return lambda *ids, **options: pd.concat(
        [_play(name, seed, **options) for seed, name in enumerate(ids)], ignore_index=True
    )


@pytest.fixture(scope="session")
def write_study():
    """Write a different browser log for each path such as "HC/001"."""

    def write(root, *places):
        for seed, place in enumerate(places):
            _write_browser((root / place).parent, _play((root / place).name, seed))
        return root

    return write
