import os

from hypothesis import given
from hypothesis import strategies as st

from foreplan.checkpoints import Checkpoints


@given(st.binary(min_size=1), st.integers(0), st.booleans())
def test_damage_counts_as_absence_and_is_repaired(tmp_path_factory, content, place, cut):
    store = Checkpoints(tmp_path_factory.mktemp("store"))
    store.save(["key", 1], content)
    assert (store.load(["key", 1]), store.load(["key", 2])) == (content, None)
    [path] = store.folder.iterdir()
    damaged = bytearray(path.read_bytes())
    damaged[place % len(damaged)] ^= 1
    path.write_bytes(damaged[: place % len(damaged)] if cut else damaged)
    assert store.load(["key", 1]) is None
    store.save(["key", 1], content)
    assert store.load(["key", 1]) == content


def test_those_used_last_are_kept_and_other_files_always(tmp_path):
    store = Checkpoints(tmp_path)
    for key in "abc":
        store.save(key, bytes(1000))
    (tmp_path / "notes.txt").write_text("mine")
    for path in tmp_path.iterdir():
        os.utime(path, (0, 0))
    store.load("b")
    store.trim(2000)
    assert [key for key in "abc" if store.load(key)] == ["b"]
    store.remove()
    assert os.listdir(tmp_path) == ["notes.txt"]
