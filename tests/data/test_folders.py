import hashlib
import json
import shutil

import pytest
from pandas.testing import assert_frame_equal

from foreplan.data import describe, read, write_table
from foreplan.errors import InputError


def labels(study, *names):
    return sorted(set(study.trials[["participant", *names]].itertuples(index=False, name=None)))


@pytest.mark.parametrize(
    ("places", "groups"),
    [
        (["raw/1", "raw/2"], None),
        (["raw/HC/x/1", "raw/HC/y/2", "raw/AUD/x/3"], ["HC", "HC", "AUD"]),
        (["1/1", "1/2", "2/3"], ["1", "1", "2"]),
        (["raw/1", "raw/late/2"], ["raw", "late"]),
    ],
)
def test_groups_come_from_the_first_folder_that_differs(tmp_path, write_study, places, groups):
    trials = read(write_study(tmp_path, *places)).trials.drop_duplicates("participant")
    assert (trials["group"].tolist() if "group" in trials else None) == groups


def test_a_matlab_logs_own_folder_is_no_group(tmp_path, play, write_matlab):
    for seed in (1, 2):
        write_matlab(tmp_path / f"sub-0{seed}/space/part_{seed}_20-Jun-2018.mat", play(seed=seed))
    assert "group" not in read(tmp_path).trials


def test_several_paths_in_any_order_and_overlap(tmp_path, write_study, monkeypatch):
    whole = read(write_study(tmp_path, "HC/2", "HC/3", "AUD/1")).trials
    monkeypatch.chdir(tmp_path / "HC/2")
    for paths in (["..", "../../AUD"], [tmp_path / "AUD", ".", "../3"], [tmp_path, "."]):
        assert_frame_equal(read(paths).trials, whole)


def test_clutter_and_links(tmp_path, write_study):
    write_study(tmp_path, "1", "2")
    for name in (
        ".DS_Store",
        "1/._space_adventure_pd-results.json",
        "1/space_adventure_debrief-results.json",
        "a.xlsx",
    ):
        (tmp_path / name).write_bytes(b"\0\5")
    (tmp_path / "stroop.csv").write_text("participant,block,step,state,action\n1,1,1,red,left\n")
    (tmp_path / "2/top").symlink_to(tmp_path)
    study = read(tmp_path)
    assert study.participants == ["1", "2"]
    assert [note[:26] for note in study.notes] == ["Passed over 4 other files ", "Debriefings that could not"]
    assert_frame_equal(read(list(tmp_path.iterdir())).trials, study.trials)


@pytest.mark.parametrize("layout", ["{session}/{group}/{id}", "{group}/{session}/{id}"])
def test_sessions(tmp_path, write_study, layout):
    expected = [("1", "HC", "T1"), ("1", "HC", "T2"), ("2", "AUD", "T1"), ("2", "AUD", "T2")]
    write_study(tmp_path, *(layout.format(id=name, group=group, session=session) for name, group, session in expected))
    assert labels(read(tmp_path, sessions=True), "group", "session") == expected
    with pytest.raises(InputError, match=r"(?s)2 IDs have different logs.*--sessions"):
        read(tmp_path)


def test_session_folders_inside_a_participants_are_not_taken_for_ids(tmp_path, write_study):
    with pytest.raises(InputError, match="SESSION/ID"):
        read(write_study(tmp_path, "1/T1", "1/T2", "2/T1", "2/T2"), sessions=True)


def test_one_bad_session_leaves_the_other(tmp_path, write_study):
    next(write_study(tmp_path, "T1/1", "T2/1", "T2/2").glob("T2/1/*")).write_text("{")
    study = read(tmp_path, sessions=True, skip_damaged=True)
    assert labels(study, "session") == [("1", "T1"), ("2", "T2")]
    assert study.left_out[0].reason.startswith("session T2: damaged log")


def test_copies_are_all_left_out_unless_one_is_excluded(tmp_path, write_study):
    shutil.copytree(write_study(tmp_path, "HC/1", "HC/2", "AUD/3") / "HC/1", tmp_path / "AUD/4")
    study = read(tmp_path)
    assert study.left_out == (("1", "copy: identical to the log of 4"), ("4", "copy: identical to the log of 1"))
    assert study.participants == ["2", "3"]
    assert read(tmp_path, exclude=["4"]).participants == ["1", "2", "3"]


def test_the_same_log_twice_counts_once_unless_its_group_is_in_doubt(tmp_path, write_study):
    before = read(write_study(tmp_path, "HC/1", "HC/2", "AUD/3")).trials
    shutil.copytree(tmp_path / "HC", tmp_path / "Backup/HC")
    assert_frame_equal(read(tmp_path).trials, before)
    shutil.copytree(tmp_path / "HC/1", tmp_path / "AUD/1")
    study = read(tmp_path)
    assert study.participants == ["2", "3"]
    assert "two groups" in study.left_out[0].reason


def test_damaged_logs_are_listed_at_once_skipped_or_excluded(tmp_path, write_study):
    write_study(tmp_path, "1", "2", "3")
    for name in "12":
        next((tmp_path / name).iterdir()).write_text("{")
    with pytest.raises(InputError, match=r"(?s)2 damaged logs.*1.space.*2.space.*--skip-damaged"):
        read(tmp_path)
    assert [name for name, reason in read(tmp_path, skip_damaged=True).left_out if "damaged" in reason] == ["1", "2"]
    assert read(tmp_path, exclude=[1, 2]).participants == ["3"]
    with pytest.raises(InputError, match="Nobody is left"):
        read(tmp_path, exclude=[3], skip_damaged=True)


@pytest.mark.parametrize("beside", [[], ["run.json", "blocks.csv"], ["design.csv", "true-participants.csv"]])
@pytest.mark.parametrize("where", [".", "out"])
def test_output_inside_the_log_folder(tmp_path, write_study, beside, where):
    study = read(write_study(tmp_path / "logs", "1", "2", "3"), blocks="2-3")
    out = tmp_path / "logs" / where
    out.mkdir(exist_ok=True)
    write_table(study.trials, out / "trials.csv")
    for name in beside:
        write_table(study.blocks.drop(columns=["step", "state", "action", "next_state"]), out / name)
    assert_frame_equal(read(out / "trials.csv" if where == "." else out).trials, study.trials)
    shutil.rmtree(tmp_path / "logs/3")
    again = read(tmp_path / "logs")
    assert (again.participants, len(again.trials), "group" in again.trials) == (["1", "2"], 24, False)


def test_simulations_do_not_mix_with_a_labs_tables_nor_with_their_own_fits(tmp_path, players):
    files = {"lab.csv": "a", "sim/trials.csv": "bc", "sim/fit/trials.csv": "b", "sim/check/trials.csv": "b"}
    for name, ids in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_table(players(*ids).drop(columns="rt"), tmp_path / name)
    for name in ("sim/true-blocks.csv", "sim/fit/run.json", "sim/fit/blocks.csv"):
        (tmp_path / name).touch()
    assert read(tmp_path / "sim").participants == ["b", "c"]
    assert read(tmp_path).participants == ["a"]


def test_tables_in_folders_are_grouped_like_logs(tmp_path, play):
    for seed, (group, extra) in enumerate([("old", 1), ("young", "x")]):
        (tmp_path / group).mkdir()
        write_table(play(str(seed), seed).assign(site=extra), tmp_path / group / "trials.csv")
    assert labels(read(tmp_path), "group", "site") == [("0", "old", "1"), ("1", "young", "x")]


def test_two_tasks_need_a_choice(tmp_path, play, write_browser):
    write_browser(tmp_path, play("1"))
    write_browser(tmp_path, play("2", task="uncertain-planet"))
    write_table(play("3", 1, task="uncertain-planet"), tmp_path / "more.csv")
    with pytest.raises(InputError, match=r"different tasks.*--task"):
        read(tmp_path)
    assert read(tmp_path, task="noisy-jump").participants == ["1"]
    assert read(tmp_path, task="uncertain-planet").participants == ["2", "3"]


def test_bad_paths(tmp_path):
    for paths, message in [(tmp_path, "Found no logs"), (tmp_path / "x", "no such file"), ([], "Give"), (5, "Give")]:
        with pytest.raises(InputError, match=message):
            read(paths)


def test_the_record_and_description(tmp_path, write_study):
    study = read(write_study(tmp_path, "HC/1", "HC/2", "AUD/3"), exclude=["2"], blocks=[1, 2, 4])
    assert study.inputs == {
        str(path.relative_to(tmp_path.parent)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in tmp_path.rglob("*.json")
    }
    assert json.loads(json.dumps(study.options))["blocks"] == "1-2,4"
    jumps = (study.trials["action"] == "jump").sum()
    assert describe(study) == [
        "Task: noisy-jump",
        "Participants: 2",
        "  group AUD: 1",
        "  group HC: 1",
        "Blocks: 6 of 3 steps (3 per participant)",
        f"Choices: 18 ({18 - jumps} move, {jumps} jump)",
        "Missed responses: 0",
        "Costs: none",
        "Left out: 1",
        "  2: on the exclusion list",
    ]
