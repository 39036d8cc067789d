from functools import partial

import jax
import numpy as np
import pytest

from foreplan.inference import program_cache


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(program_cache, "user_cache_path", lambda _: tmp_path)
    return tmp_path / "compiled"


def weighted_sum(weights, nest=lambda function: function):
    values = np.ones(len(weights), np.float32)
    function = nest(lambda values: {"sum": values @ np.float32(weights)})
    return float(program_cache.compiled(function, [values], {})(values)["sum"])


NESTS = {
    "plain": lambda function: function,
    "jit": jax.jit,
    "checkpoint": jax.checkpoint,
    "cond": lambda function: lambda values: jax.lax.cond(values[0] > 0, function, function, values),
    "map": lambda function: lambda values: {"sum": jax.lax.map(function, values[None])["sum"][0]},
    "grad": lambda function: lambda values: {"sum": jax.grad(lambda x: jax.jit(function)(x)["sum"])(values).sum()},
    "key": lambda function: partial(lambda key, x: function(x + 0 * jax.random.uniform(key)), jax.random.key(0)),
}


def test_a_program_is_compiled_once_and_a_corrupt_one_once_more(cache, monkeypatch):
    assert weighted_sum([1, 2]) == 3
    [entry] = cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-50])
    assert weighted_sum([1, 2]) == 3
    monkeypatch.delattr(jax.stages.Lowered, "compile")
    assert weighted_sum([1, 2]) == 3


@pytest.mark.parametrize("nest", NESTS.values(), ids=NESTS)
def test_programs_that_differ_in_one_of_many_constants_are_told_apart(cache, nest):
    assert [weighted_sum(1 + extra * (np.arange(20_000) == 9_000), nest) for extra in (1, 2)] == [20_001, 20_002]


def test_programs_that_differ_in_the_arguments_that_they_ignore_are_told_apart(cache):
    for used, length in [(0, 2), (1, 2), (0, 3)]:
        arguments = np.float32([1, 2]), np.zeros(length, np.float32)
        program = program_cache.compiled(lambda *arrays, used=used: 2 * arrays[used], arguments, {})
        assert program(*arguments).tolist() == (2 * arguments[used]).tolist()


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
