import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreplan.errors import InputError
from foreplan.meta import expected_gain, expected_max


def test_shared_values(shared):
    cases = json.loads((shared / "expected/expected-max.json").read_text())
    assert cases
    for case in cases:
        assert abs(expected_max(case["means"], case["sds"]) - case["expected_max"]) <= 1e-9 * max(case["sds"]), case


@pytest.mark.parametrize(
    ("actions", "exact"),
    [
        (1, 0),
        (2, 1 / np.sqrt(np.pi)),
        (3, 1.5 / np.sqrt(np.pi)),
        (4, 6 * np.arctan(np.sqrt(2)) / np.pi**1.5),
        (5, 1.25 / np.sqrt(np.pi) * (1 + 6 / np.pi * np.arcsin(1 / 3))),
    ],
)
def test_closed_forms(actions, exact):
    assert expected_max(0, np.ones(actions)) == pytest.approx(exact, abs=1e-13)


@given(
    st.lists(
        st.tuples(
            st.floats(-10, 10) | st.floats(-1e4, 1e4),
            st.just(0.0) | st.floats(0.1, 3) | st.floats(-12, 4).map(lambda power: 10**power),
        ),
        min_size=1,
        max_size=8,
    )
)
def test_agrees_with_fine_quadrature(literal_max, actions):
    means, sds = np.transpose(actions)
    assert abs(expected_gain(means, sds) - literal_max(means - means.max(), sds)) <= 1e-11 * sds.max()


@pytest.mark.parametrize("crowd", [6, 15, 63, 1000, 100_000])
@pytest.mark.parametrize("outsider", [(0, 1), (3, 0.2), (2, 0), (-5, 4), (6, 1), (2.5, 1e-7), (-1e9, 1)])
def test_a_crowd_and_an_outsider(literal_max, crowd, outsider):
    means, sds = np.append(np.zeros(crowd), outsider[0]), np.append(np.ones(crowd), outsider[1])
    assert expected_max(means, sds) == pytest.approx(literal_max(means, sds), abs=1e-11)


@pytest.mark.parametrize("scale", [1e-300, 1e-20, 1e20, 1e149])
def test_any_scale(scale):
    means, sds = np.array([0, 0.5, -1, 0.2]), np.array([1, 0, 3, 1e-5])
    assert expected_max(means * scale, sds * scale) / scale == pytest.approx(expected_max(means, sds), rel=1e-13)


def test_a_small_gain_survives_large_means():
    exact = expected_gain([0, 7], 1)
    assert 1e-8 < exact < 1e-6
    assert expected_gain([1e12, 1e12 + 7, 0], 1) == pytest.approx(exact, rel=1e-7, abs=0)


def test_certain_values():
    assert expected_max([1, 3, 3, -2], 0) == 3


def test_batches_broadcast():
    rng = np.random.default_rng(0)
    means, sds = rng.normal(size=(3, 1, 5)), 10 ** rng.uniform(-3, 3, (4, 5))
    one_by_one = [[expected_max(mean[0], sd) for sd in sds] for mean in means]
    np.testing.assert_allclose(expected_max(means, sds), one_by_one, rtol=1e-14)
    assert expected_max(np.zeros((0, 4)), 1).shape == (0,)


def test_memory_does_not_grow_with_the_batch():
    means = np.broadcast_to([0.0, 1.0], (2_000_000, 2))
    tracemalloc.start()
    result = expected_gain(means, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result == expected_gain([0, 1], 1)).all()
    assert peak < result.nbytes + 10e6


@pytest.mark.parametrize(
    ("means", "sds", "message"),
    [
        ([], 1, "means must list at least one action"),
        (0, 1, "means must list at least one action"),
        (0, [], "sds must list at least one action"),
        ([0, np.nan], 1, r"means\[1\] is nan"),
        ([0, np.inf], 1, "means must be finite"),
        ([0, 1], [1, -1], r"sds\[1\] is -1"),
        ([0, 1], np.nan, "sds must be finite"),
        ([0, 1], [1, 1, 1], "sds has 3 values"),
        (np.zeros((2, 3)), np.ones((4, 3)), r"sds has shape \(4, 3\)"),
        ([[0, 1], [2]], 1, "means must be a real number"),
        (["a", "b"], 1, "means must be a real number"),
        ([0, 1j], 1, "means must be a real number"),
        ([0, 1], None, "sds must be a real number"),
    ],
)
def test_bad_input(means, sds, message):
    with pytest.raises(InputError, match=message):
        expected_max(means, sds)
