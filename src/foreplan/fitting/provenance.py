"""What results depend on besides the data and the options: the libraries, and the user's own code."""

import hashlib
import platform
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from foreplan.agents import Agent
from foreplan.model.whole import Model
from foreplan.tasks import TASKS

LIBRARIES = ("foreplan", "jax", "jaxlib", "numpy", "pandas", "arviz-stats")


@cache
def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def code_hashes(agents: Iterable[Agent]) -> dict[str, str]:
    """The SHA-256 of each file that a task or part was loaded from, by its name: its folder is private."""
    sources = (definition.source for agent in agents for definition in (agent.task, *agent.parts))
    hashes: dict[str, str] = {}
    for path, sha256 in {source.path: source.sha256 for source in sources if source}.items():
        name = Path(path).name
        hashes[f"{name} ({len(hashes) + 1})" if name in hashes else name] = sha256
    return hashes


def fingerprint(model: Model) -> list[Any]:
    """Of the user's own definitions: their files, and the likelihood they give, which follows what those import too."""
    agent, population = model.population.agent, model.population
    if agent.task in TASKS.values() and agent.is_built_in:
        return []
    z = 2 * np.sin(np.arange(population.spread_of.size) + 1.0).reshape(population.spread_of.shape)
    probe = model.log_likelihood(z, np.zeros(len(population.item_spread)))
    return [code_hashes([agent]), agent.parameters, agent.depths, hashlib.sha256(probe.tobytes()).hexdigest()]
