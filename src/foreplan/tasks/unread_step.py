"""Finding out whether a rule depends on the step, by giving it one that notices any use."""

from typing import Any, NoReturn

_ARITHMETIC = "add sub mul truediv floordiv mod divmod pow and or xor lshift rshift"
_OTHER_USES = "eq ne lt le gt ge hash bool int float index neg pos abs invert round repr str format getattribute"


class StepWasRead(Exception):
    """The rule must be asked about every step."""


def unread_step(uses: list[bool]) -> Any:
    """A stand-in for the step. Any use of it fails, and is noted in `uses` in case the rule catches the failure."""

    def use(*_: Any) -> NoReturn:
        uses.append(True)
        raise StepWasRead

    names = [*(side + name for name in _ARITHMETIC.split() for side in ("", "r")), *_OTHER_USES.split()]
    return type("Step", (), {f"__{name}__": use for name in names})()
