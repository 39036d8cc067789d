"""What a strategy's names must satisfy: its own names a file, and its parameters' name columns and variables."""

import keyword
import re
from collections.abc import Sequence

from foreplan.agents.parameters import Parameter
from foreplan.errors import InputError
from foreplan.tasks.checks import require_distinct, require_name

DEVICES = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)\d")
"""No file can have these names on Windows."""
TAKEN = re.compile(
    r"(?i)beta|theta(_.*)?|lapse|depth(\d*|_.*)|(log|logit)_.*|.*_sd|participant|group|session|strategy|blocks?|steps"
    r"|choices|nll(_.*)?|rho2|bic|elpd|at_chance|relative_performance|z|u|effects?|chain|draw|entry|coefficient|spread"
    r"|contrast|distinct_block|population_mean"
)
"""What the model and its results already use."""


def check_strategy(name: str, parameters: Sequence[Parameter]) -> None:
    require_name("A strategy's name", name)
    if DEVICES.fullmatch(name):
        raise InputError(f"A strategy's name becomes a file's, and Windows allows no file named {name}.")
    if not isinstance(parameters, list | tuple) or not all(isinstance(own, Parameter) for own in parameters):
        raise InputError(f"Strategy {name}: parameters must be a list of Parameters, not {parameters!r}.")
    require_distinct(f"Strategy {name}, parameters", (own.name for own in parameters))
    for own in parameters:
        if not own.name.isidentifier() or keyword.iskeyword(own.name) or own.name.startswith("_"):
            raise InputError(f"Strategy {name}: a parameter's name must be one like loss_weight, not {own.name!r}.")
        if TAKEN.fullmatch(own.name):
            raise InputError(f"Strategy {name}: the model or its tables already use the name {own.name}. Rename it.")
