import itertools
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from foreplan import InputError
from foreplan.folders import require_free, staged

PATTERNS = ("a.csv", "b.csv", "figures/*.svg")
OLD = {"a.csv": "old", "b.csv": "old", "figures/old.svg": "old"}
NEW = {"a.csv": "new", "b.csv": "new", "figures/new.svg": "new"}


def write(folder, files, patterns=PATTERNS, overwrite=True, **options):
    with staged(folder, patterns, overwrite, **options) as scratch:
        for name, text in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)


def visible(folder):
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_text() for name, path in paths.items() if not name.startswith(".")}


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "out", OLD)
    return tmp_path / "out"


def test_results_are_replaced_when_asked_and_the_users_files_stay(out):
    (out / "figures/mine.svg").write_text("mine")
    write(out, {"scores.csv": "scores"}, ("scores.csv",), overwrite=False)
    with pytest.raises(InputError, match=r"already holds results .*--overwrite"):
        write(out, NEW, overwrite=False)
    write(out, NEW)
    write(out, {"scores.csv": "better"}, ("scores.csv",))
    assert visible(out) == NEW | {"figures/mine.svg": "mine", "scores.csv": "better"}
    assert [path.name for path in out.glob(".*")] == [".foreplan.json"]


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("name", list(NEW))
def test_a_file_of_the_users_is_never_replaced(tmp_path, name, overwrite):
    (tmp_path / "figures").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name}, which foreplan has no record") as refusal:
        write(tmp_path, NEW, overwrite=overwrite)
    assert "--overwrite" not in str(refusal.value)
    assert visible(tmp_path) == {name: "mine"}


@pytest.mark.parametrize("name", list(OLD))
def test_a_result_that_the_user_changed_is_theirs(out, name):
    (out / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name}, changed since"):
        require_free(out, PATTERNS, True)
    (out / name).unlink()
    write(out, NEW)
    assert visible(out) == NEW


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_never_replaced_under_any_name(out, tmp_path, link):
    link(out / "b.csv", tmp_path / "input.csv")
    with pytest.raises(InputError, match=r"b\.csv is an input"):
        write(out, NEW, inputs=[tmp_path / "gone.csv", tmp_path / "input.csv"])
    assert visible(out) == OLD


def test_one_file_of_other_results_is_not_replaced_alone(out):
    with pytest.raises(InputError, match="another kind"):
        write(out, {"a.csv": "new"}, ("a.csv",))
    assert visible(out) == OLD


def test_a_list_that_names_files_elsewhere_vouches_for_nothing(out):
    (out.parent / "a.csv").write_text("mine")
    (out / ".foreplan.json").write_text('{"format": 1, "outputs": [{"a.csv": null, "figures/../../a.csv": null}]}')
    with pytest.raises(InputError, match="no record"):
        write(out, NEW, ("*.csv",))
    assert (out.parent / "a.csv").read_text() == "mine"


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    write("~/out", NEW)
    assert visible(tmp_path / "out") == NEW


def test_of_several_runs_into_one_folder_one_succeeds(tmp_path):
    together = Barrier(4)

    def run(name):
        require_free(tmp_path, PATTERNS, False)
        together.wait(30)
        write(tmp_path, dict.fromkeys(NEW, name), overwrite=False)
        return name

    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(run, name) for name in "abcd"]
    [winner] = [run.result() for run in runs if not isinstance(run.exception(), InputError)]
    assert visible(tmp_path) == dict.fromkeys(NEW, winner)


@pytest.mark.parametrize("error", [PermissionError(13, "The file is open in another program"), KeyboardInterrupt()])
def test_a_failure_at_any_move_leaves_the_old_results(out, monkeypatch, error):
    replace = os.replace
    for failing in itertools.count():
        moves = itertools.count()

        def fail_once(source, target, moves=moves, failing=failing):
            if next(moves) == failing:
                raise error
            replace(source, target)

        monkeypatch.setattr(os, "replace", fail_once)
        try:
            write(out, NEW)
            break
        except type(error):
            assert (visible(out), [path.name for path in out.glob(".*")]) == (OLD, [".foreplan.json"])
    assert (failing > 2 * len(NEW), visible(out)) == (True, NEW)


KILLED = f"""
import itertools, os, sys
from foreplan.folders import staged
moves, replace = itertools.count(), os.replace
os.replace = lambda *paths: os._exit(9) if next(moves) == int(sys.argv[2]) else replace(*paths)
with staged(sys.argv[1], {PATTERNS}, True) as scratch:
    (scratch / "figures").mkdir()
    for name, text in {NEW}.items():
        (scratch / name).write_text(text)
"""


@pytest.mark.parametrize("moves", [0, 3, 7])
def test_a_kill_mixes_nothing_and_the_old_results_come_back(out, tmp_path, moves):
    assert subprocess.run([sys.executable, "-c", KILLED, out, str(moves)]).returncode == 9
    assert len(set(visible(out).values())) == 1
    copy = shutil.copytree(out, tmp_path / "copy")
    require_free(copy, PATTERNS, True)
    assert visible(copy) == OLD
    write(out, NEW)
    assert (visible(out), [path.name for path in out.glob(".*")]) == (NEW, [".foreplan.json"])
