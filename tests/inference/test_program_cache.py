import jax
import numpy as np
import pytest

from foreplan.inference import program_cache


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(program_cache, "user_cache_path", lambda _: tmp_path)
    return tmp_path / "compiled"


def weighted_sum(weights):
    values = np.ones(len(weights), np.float32)
    lowered = jax.jit(lambda values: {"sum": values @ np.float32(weights)}).lower(values)
    return float(program_cache.compiled(lowered, {})(values)["sum"])


def test_a_program_is_compiled_once_and_a_corrupt_one_once_more(cache, monkeypatch):
    assert weighted_sum([1, 2]) == 3
    [entry] = cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-50])
    assert weighted_sum([1, 2]) == 3
    monkeypatch.delattr(jax.stages.Lowered, "compile")
    assert weighted_sum([1, 2]) == 3


def test_programs_that_differ_in_one_of_many_constants_are_told_apart(cache):
    assert [weighted_sum(np.arange(20_000) == 9_000 * count) for count in (1, 3)] == [1, 0]
    assert [weighted_sum(1 + count * (np.arange(20_000) == 9_000)) for count in (1, 2)] == [20_001, 20_002]


def test_the_cache_is_bounded(cache, monkeypatch):
    weighted_sum([1, 2])
    [entry] = cache.iterdir()
    monkeypatch.setattr(program_cache, "MOST_BYTES", 2.5 * entry.stat().st_size)
    for weight in (3, 4, 5):
        weighted_sum([1, weight])
    assert len(list(cache.iterdir())) == 2


def test_a_cache_that_cannot_be_written_does_no_harm(cache):
    cache.write_text("a file")
    assert weighted_sum([1, 2]) == 3
