"""An agent's parameters: their ranges, their unconstrained scales and their default priors."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from foreplan.agents.arrays import Array
from foreplan.errors import InputError, unknown

LINKS = ("identity", "log", "logit")


class Prior(NamedTuple):
    """The population mean is Normal(`mean`, `mean_sd`), and the population spread is HalfNormal(`sd`).

    With an `sd` of 0 the parameter is one number for the whole population.
    """

    mean: float
    mean_sd: float
    sd: float

    @property
    def sound(self) -> bool:
        return bool(np.isfinite(self).all() and self.mean_sd > 0 and self.sd >= 0)


@dataclass(frozen=True)
class Parameter:
    """A parameter that is normal over people after `link`. With the logit link it lies between 0 and `upper`."""

    name: str
    link: Literal["identity", "log", "logit"]
    prior: Prior = Prior(0, 1, 1)  # noqa: RUF009
    upper: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise InputError(f"A parameter's name must be text, not {self.name!r}.")
        if self.link not in LINKS:
            raise unknown(f"link of {self.name}:", str(self.link), LINKS)
        try:
            prior = Prior(*self.prior)
            sound = prior.sound and 0 < self.upper < np.inf
        except (TypeError, ValueError):
            sound = False
        if not sound:
            raise InputError(
                f"Parameter {self.name} needs a Prior(mean, positive sd, scale) and a positive upper bound, "
                f"not {self.prior!r} and {self.upper!r}."
            )
        object.__setattr__(self, "prior", prior)

    @property
    def entry(self) -> str:
        """Its name on the unconstrained scale, such as `log_beta`."""
        return self.name if self.link == "identity" else f"{self.link}_{self.name}"

    @property
    def bounds(self) -> tuple[float, float]:
        return {"identity": (-np.inf, np.inf), "log": (0, np.inf), "logit": (0, self.upper)}[self.link]

    def natural(self, xp: Any, z: Array) -> Array:
        if self.link == "identity":
            return z
        if self.link == "log":
            return xp.exp(xp.minimum(z, 50))
        return self.upper / (1 + xp.exp(xp.minimum(-z, 40)))

    def unconstrained(self, value: Array) -> Array:
        with np.errstate(divide="ignore"):
            if self.link == "logit":
                return np.log(value) - np.log(self.upper - value)
            return np.log(value) if self.link == "log" else value


BETA = Parameter("beta", "log", Prior(0.5, 1, 1))
KAPPA = Parameter("kappa", "logit", Prior(-2, 2, 2), upper=30)
ALPHA = Parameter("alpha", "logit", Prior(-3, 2, 2))
LAPSE = Parameter("lapse", "logit", Prior(-3, 1.5, 1.5))
COMMIT = Parameter("commit", "logit", Prior(0, 1.5, 0))


def biases(actions: tuple[str, ...]) -> tuple[Parameter, ...]:
    """One bias for each action after the first: `theta`, or `theta_ACTION` where there are several."""
    names = ["theta"] if len(actions) == 2 else [f"theta_{action}" for action in actions[1:]]
    return tuple(Parameter(name, "identity", Prior(0, 1, 1)) for name in names)


def depth_odds(depths: tuple[int, ...]) -> tuple[Parameter, ...]:
    """The log odds of each depth against the first."""
    return tuple(Parameter(f"depth{depth}", "identity", Prior(0, 1.5, 1.5)) for depth in depths[1:])
