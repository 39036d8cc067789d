import struct
import subprocess
import sys

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.io import loadmat, savemat

from foreplan.data import read
from foreplan.errors import InputError

DRAWN = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 8) | st.floats() | st.just(10**400) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=8,
)


def put(path, value):
    """An edit that sets the entry at a path such as ("states", 1, 2)."""

    def edit(record):
        for key in path[:-1]:
            record = record[key]
        record[path[-1]] = value(record[path[-1]]) if callable(value) else value

    return edit


@pytest.mark.parametrize("task", ["noisy-jump", "uncertain-planet"])
@pytest.mark.parametrize("wrapped", [True, False])
def test_browser_log_gives_the_game_that_was_played(tmp_path, play, write_browser, task, wrapped):
    game = play("00390", task=task, blocks=12)
    write_browser(tmp_path, game, wrapped=wrapped)
    study = read(tmp_path)
    assert study.task.name == task
    assert_frame_equal(study.trials.drop(columns="replanning", errors="ignore"), game)


@settings(max_examples=15)
@given(seed=st.integers(0, 99), played=st.integers(4, 14), costs=st.tuples(st.integers(0, 9), st.integers(0, 9)))
def test_matlab_log_gives_the_game_wherever_it_ends(tmp_path_factory, play, write_matlab, seed, played, costs):
    game = play("25", seed, blocks=6, steps=(2, 3), costs=costs).head(played)
    trials = read(write_matlab(tmp_path_factory.mktemp("log") / "part_25_20-Jun-2018.mat", game, planned=30)).trials
    unshown = [f"{action}_cost" for action in ("move", "jump") if action not in set(game["action"][1:])]
    unshown += ["reward"] * bool(unshown)
    assert_frame_equal(trials.drop(columns=unshown), game.drop(columns=unshown))


@pytest.mark.parametrize(
    ("name", "participant"),
    [
        ("b09_00014_spacetask_file_exp", "00014"),
        ("00014_b09_spacetask_file_exp", "00014"),
        ("b09_A_12_spacetask", "A_12"),
        ("part_20100155_25-Nov-2019_11-38", "20100155"),
        ("anna", "anna"),
    ],
)
def test_matlab_ids(tmp_path, play, write_matlab, name, participant):
    assert read(write_matlab(tmp_path / f"{name}.mat", play(blocks=1))).participants == [participant]


@pytest.mark.parametrize("escape", [False, True])
def test_matlab_game_that_ends_before_the_flight(tmp_path, play, write_matlab, escape):
    game = play(costs=(2, 5)).head(11)

    def end(record):
        record["Points"][3, 1] = np.nan
        record["States"][3, 2] = record["States"][3, 1]
        if escape:
            record["Responses"]["Keys"][3, 1] = np.nan

    trials = read(write_matlab(tmp_path / "007.mat", game, end, planned=30)).trials
    assert trials["action"].tolist() == game["action"].tolist()[: 11 - escape]
    assert trials["next_state"].isna().tolist() == [False] * 10 + [True] * (not escape)
    assert trials["steps"].iloc[-1] == 3


def test_browser_game_over(tmp_path, play, write_browser):
    game = play(task="uncertain-planet", blocks=5)

    def end(record):
        spent = record["points"][3][1]
        record["startingPoints"] -= spent
        record["points"] = [[total - spent for total in block] for block in record["points"]]
        for entries in (record["states"], record["points"], *record["responses"].values()):
            entries[3][-1] = None
            del entries[4]

    trials = read(write_browser(tmp_path, game, end, name="SAT_pruning_1700000000000.json").parent).trials
    assert_frame_equal(trials.drop(columns=["replanning", "rt"]), game.head(11).drop(columns="rt"))
    assert trials["rt"].isna().tolist() == [False] * 10 + [True]


def test_a_null_action_within_a_log_is_a_missed_response(tmp_path, play, write_browser):
    write_browser(tmp_path, play(), put(("responses", "actions", 1, 1), None))
    assert np.flatnonzero(read(tmp_path).trials["action"].isna()).tolist() == [4]


def test_an_unused_keys_cost_comes_from_the_other_logs(tmp_path, play, write_matlab):
    alone = write_matlab(tmp_path / "a.mat", play(costs=(1, 7), jumping=0))
    assert set(read(alone).trials["jump_cost"]) == {5}
    write_matlab(tmp_path / "b.mat", play(costs=(1, 7)))
    assert set(read(tmp_path).trials["jump_cost"]) == {7}


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("points", 2, 1), lambda total: total + 10, "block 3, step 2: the points change by"),
        (("points", 0, 0), lambda total: total - 10, "block 1, step 1: the points change by"),
        (("points", 1, 0), None, "block 2, step 1: the points are missing"),
        (("states", 1, 3), lambda planet: (planet + 2) % 6 + 1, "block 2, step 3: (move|jump) from . cannot end at"),
        (("states", 1, 3), None, "block 2, step 3: the planet reached is missing"),
        (("states", 1, 1), 7, "block 2, step 1: the planet reached is not"),
        (("responses", "actions", 3, 0), 3, "block 4, step 1: the action is not"),
        (("responses", "actions"), lambda blocks: blocks[:2], "block 3, step 1: the list of actions ends"),
        (("planetConfigurations", 0, 5), 6, "block 1, step 1: a planet's type"),
        (("conditions", "noise", 1), "medium", "block 2, step 1: noise"),
        (("conditions", "notrials", 1), 2, "block 2, step 3: the block has only 2 steps"),
        (("conditions",), {}, "conditions.noise is missing"),
        (("states",), "none", "states does not hold"),
        (("states", 0), [1] * 200, "states is beyond the limit: 100 steps"),
        (("states",), [[1]] * 10_001, "states is beyond the limit: 10,000 blocks"),
    ],
)
def test_damage_is_named_with_its_place(tmp_path, play, write_browser, path, value, message):
    write_browser(tmp_path, play(blocks=8), put(path, value))
    with pytest.raises(InputError, match=f"007.space_adventure_pd-results.json: .*{message}"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("SAT_pruning.json", b"", "empty"),
        ("SAT_pruning.json", b'{"data": "{\\"sta', "not valid JSON"),
        ("SAT_pruning.json", b"[" * 200_000, "nested too deeply"),
        ("SAT_pruning.json", b" " * (2**24 + 1), "more than 16 MB"),
        ("part_1_20-Jun-2018.mat", b"", "not a readable MATLAB file"),
        ("part_1_20-Jun-2018.mat", b"MATLAB 5.0 MAT-file", "cut short"),
    ],
    ids=range(6),
)
def test_unreadable_logs(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read(tmp_path)


def test_matlab_files_that_cannot_be_logs_are_passed_over(tmp_path, play, write_matlab):
    def lose_last_states(record):
        record["States"][:, 3] = np.nan

    def write_hdf5(name, variable):
        with h5py.File(tmp_path / name, "w", userblock_size=512) as file:
            file[variable] = 1
        with (tmp_path / name).open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file")

    write_matlab(tmp_path / "Experiment/b09_1_spacetask.mat", play())
    write_matlab(tmp_path / "Before/1_b09_spacetask.mat", play(blocks=20), lose_last_states)
    savemat(tmp_path / "stroop.mat", {"data": {"RT": [1, 2]}})
    savemat(tmp_path / "eeg.mat", {"data": np.zeros(2**22)}, do_compression=True)
    write_hdf5("mri.mat", "volume")
    study = read(tmp_path)
    assert (study.participants, "group" in study.trials) == (["1"], False)
    assert study.notes == ("Passed over 4 other files (not data of this task): 4 .mat.",)

    write_matlab(tmp_path / "long.mat", play(blocks=21), lose_last_states)
    write_hdf5("new.mat", "data/PlanetConf")
    with pytest.raises(InputError, match=r"(?s)2 damaged logs.*long.mat: block 1, step 3.*new.mat: .*7\.3"):
        read(tmp_path)


@settings(max_examples=80)
@given(
    path=st.sampled_from(
        [("states",), ("points",), ("responses",), ("conditions",), ("startingPoints",), ("planetConfigurations",)]
    )
    | st.tuples(st.sampled_from(["states", "points", "planetConfigurations"]), st.integers(0, 1))
    | st.tuples(st.just("responses"), st.sampled_from(["RT", "actions"]))
    | st.tuples(st.just("conditions"), st.sampled_from(["noise", "notrials"])),
    value=DRAWN,
)
def test_any_value_in_a_log_is_refused_or_changes_no_choice(tmp_path_factory, play, write_browser, path, value):
    game = play(blocks=2)
    file = write_browser(tmp_path_factory.mktemp("log"), game, put(path, value))
    try:
        taken = read(file).trials["action"].tolist()
    except InputError as error:
        taken = str(error)
    assert taken == game["action"].tolist()[: len(taken)] or "007" in taken or "no responses" in taken


def test_reading_browser_logs_loads_no_heavy_library(tmp_path, write_study):
    code = "import sys, foreplan.data as data; data.read(sys.argv[1]); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code, write_study(tmp_path, "1")], capture_output=True, check=True)
    assert not {"jax", "scipy.io", "openpyxl", "bs4"} & set(run.stdout.decode().split())


def test_an_uncompressed_matlab_log_is_checked_before_scipy_reads_it(tmp_path, play, write_matlab):
    path = write_matlab(tmp_path / "007.mat", play())
    packed = read(path).trials
    savemat(path, {"data": loadmat(path)["data"]})
    assert_frame_equal(read(path).trials, packed)
    doubles = struct.pack("=II", 9, 8 * 12)
    path.write_bytes(path.read_bytes().replace(doubles, struct.pack("=II", 200, 8 * 12), 1))
    with pytest.raises(InputError, match="structure is broken"):
        read(path)
