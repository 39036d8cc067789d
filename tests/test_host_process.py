"""The library leaves the settings of the process that it runs in as they are."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier, BrokenBarrierError

import matplotlib as mpl
import pytest

from foreplan.reporting.style import styled

SCRIPT = """
import gc, jax, matplotlib, formulaic, xarray, arviz_stats
def settings():
    return dict(jax.config.values), gc.isenabled(), gc.get_threshold(), dict.copy(matplotlib.rcParams)
before = settings()
import foreplan
study = foreplan.simulate(participants=3, design=foreplan.built_in_design("noisy-jump").head(6)).study
foreplan.fit(study, "pruning", max_draws=10, out="out")
assert settings() == before
"""


@pytest.mark.slow
def test_a_fit_changes_no_setting(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment, check=True)


def test_threads_that_draw_put_back_their_style_and_nothing_else(monkeypatch):
    monkeypatch.setitem(mpl.rcParams, "lines.linewidth", 1)
    before, together = dict.copy(mpl.rcParams), Barrier(2)

    @styled
    def draw(_):
        mpl.rcParams["lines.linewidth"] = 7  # as the host may, meanwhile
        with suppress(BrokenBarrierError):
            together.wait(0.2)
        return together.broken

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(draw, range(2))) == [True, True]
    assert dict.copy(mpl.rcParams) == before | {"lines.linewidth": 7}
