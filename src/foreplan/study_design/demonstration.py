"""The demonstration: plant a difference in depth, and find it."""

import os

from foreplan.fitting.results import FILES, Fit
from foreplan.fitting.running import fit
from foreplan.folders import as_path, require_free
from foreplan.study_design.simulating import simulate

PLANTED = -0.4
"""Steps of depth under high noise, less those under low noise."""


def demo(folder: str | os.PathLike[str] = "foreplan-demo", *, seed: int = 0, overwrite: bool = False) -> Fit:
    """Simulate 40 participants who plan less deeply under high noise, fit them, and save the results.

    An earlier demonstration in the folder is replaced; other results only with `overwrite`.
    """
    folder = as_path(folder)
    record = folder / "run.json"
    overwrite = overwrite or (record.is_file() and b'"demo": true' in record.read_bytes())
    require_free(folder, FILES, overwrite)
    simulation = simulate("noisy-jump", "discounted-pruning", 40, effect={"noise": PLANTED}, seed=seed)
    result = fit(simulation.study, "discounted-pruning", seed=seed)
    result.run["demo"] = True
    result.run["notes"].append(f"The data are simulated, with a true effect of noise on depth of {PLANTED} steps.")
    result.save(folder, overwrite)
    return result
