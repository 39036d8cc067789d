"""Formulas such as `depth ~ group * noise`. They are parsed and never evaluated."""

import ast
import re
from collections.abc import Iterable
from itertools import combinations
from typing import Any, NamedTuple

from foreplan.errors import InputError

TRANSFORMS = ("C", "log", "sqrt", "rank", "scale")
MAX_LENGTH = 300
MAX_OPERATORS = 24
MAX_CROSSED = 5
"""The most `*` signs in a formula, and the highest power."""


class Variable(NamedTuple):
    """A column, perhaps transformed."""

    column: str
    transform: str | None = None

    def __str__(self) -> str:
        return self.column if self.transform in (None, "C", "scale") else f"{self.transform}({self.column})"


Term = tuple[Variable, ...]
"""A main effect, or an interaction of several variables."""


def term_name(term: Term) -> str:
    return ":".join(map(str, term))


def formula_text(outcome: str, terms: Iterable[Term]) -> str:
    return f"{outcome} ~ {' + '.join(map(term_name, terms)) or 1}"


def crossed(variables: list[Variable]) -> tuple[Term, ...]:
    """The terms of `a * b * …`."""
    return tuple(term for size in range(1, len(variables) + 1) for term in combinations(variables, size))


def parse_formula(text: str) -> tuple[str, tuple[Term, ...]]:
    """The outcome and the terms, main effects first, each with its variables in one common order."""
    left, tilde, right = text.partition("~")
    if not tilde or not left.strip() or not right.strip():
        raise InputError(f"The formula {text!r} needs an outcome, a ~ and predictors, as in 'depth ~ group * noise'.")
    outcome = left.strip().lower()
    if right.strip() == "1":
        return outcome, ()
    _require_small(text, right)
    parsed = _parse(text, right)
    if not any(str(term) == "1" for term in parsed):
        raise InputError(f"The formula {text!r} removes the intercept, which the model needs.")
    listed = [[_variable(text, factor) for factor in term.factors] for term in parsed if str(term) != "1"]
    order = list(dict.fromkeys(variable for term in listed for variable in term))
    terms = tuple(tuple(sorted(term, key=order.index)) for term in listed)
    for term in terms:
        for part in set(crossed(list(term))) - set(terms):
            raise InputError(
                f"The formula {text!r} has {term_name(term)} without {term_name(part)}. "
                f"Write {' * '.join(map(str, term))}."
            )
    return outcome, terms


def _require_small(text: str, right: str) -> None:
    """Refuse what would expand to very many terms, before the parser tries."""
    bare = re.sub(r"`[^`]*`", "x", right).replace("**", "^")
    powers = re.findall(r"\^\s*(\d\b(?!\.))?", bare)
    crossings = bare.count("*") + bare.count("/") + sum(int(power or 99) - 1 for power in powers)
    if len(text) > MAX_LENGTH or len(re.findall(r"[+:*/^%]", bare)) > MAX_OPERATORS or crossings >= MAX_CROSSED:
        raise InputError(
            f"The formula {text[:60]!r} is too large: the limits are {MAX_LENGTH} characters, {MAX_OPERATORS} "
            f"operators and {MAX_CROSSED} crossed predictors (with * or a power)."
        )
    if hyphenated := re.search(r"[^\W\d][\w.]*-[\w.-]+", bare):
        raise InputError(
            f"In the formula {text!r}, {hyphenated[0]} reads as a subtraction. If it is a column, put it in backticks: "
            f"`{hyphenated[0]}`. To remove a term, put spaces around the minus sign."
        )
    if "|" in bare:
        raise InputError(f"The formula {text!r} has a |. Leave it out: slopes per participant are added for you.")


def _parse(text: str, right: str) -> Any:
    from formulaic import SimpleFormula
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    try:
        parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
        return SimpleFormula(list(parser.get_terms(right).root))
    except (FormulaicError, SyntaxError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(f"The formula {text!r} cannot be read: {str(error).splitlines()[0]}") from None


def _variable(text: str, factor: Any) -> Variable:
    if factor.eval_method.value == "lookup":
        return Variable(factor.expr)
    if quoted := re.fullmatch(r"(\w+)\(`([^`]+)`\)", factor.expr):
        if quoted[1] in TRANSFORMS:
            return Variable(quoted[2], quoted[1])
    elif "`" not in factor.expr:
        match ast.parse(factor.expr, mode="eval").body:
            case ast.Call(func=ast.Name(id=name), args=[ast.Name(id=column)], keywords=[]) if name in TRANSFORMS:
                return Variable(column, name)
    raise InputError(
        f"In the formula {text!r}, {factor.expr} is not allowed. A formula names columns, each alone or inside one of "
        f"{', '.join(f'{name}()' for name in TRANSFORMS)}."
    )
