"""SyntaxGym's predictions, such as `[(6;%a%) < (6;%b%)] & [...]`, parsed and never executed."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

# SyntaxGym's own tolerance for `=`, in bits.
_EQUAL_WITHIN = 1e-3
# Equal inputs can differ by rounding when they are computed in different batches.
_TIED_WITHIN = 1e-4
_MOST_SYMBOLS = 400
_REGION = r"\(\s*(?P<number>\d{1,9}|\*)\s*;\s*%(?P<condition>[^%]+)%\s*\)"
_SYMBOL = re.compile(rf"{_REGION}|(?P<constant>[0-9]+\.?[0-9]*|\.[0-9]+)|\S")
_CLOSING = {"[": "]", "(": ")"}
_LOGIC, _COMPARISONS, _ARITHMETIC = ("|", "&"), ("<", ">", "="), ("+", "-")
_LOOSEST_FIRST = (("|",), ("&",), _COMPARISONS, _ARITHMETIC)


@dataclass(frozen=True)
class Region:
    """The surprisal of one region in one condition. With no number, of the whole sentence."""

    number: int | None
    condition: str


@dataclass(frozen=True)
class Operation:
    """An operator and its two operands."""

    operator: str
    left: "Term"
    right: "Term"


Term = Region | Operation | float
Surprisals = Callable[[Region], float]


def parse_formula(text: str) -> Operation:
    """Parse a prediction, or raise a ValueError that says what is wrong with it."""
    pending = list(_SYMBOL.finditer(text))[::-1]
    if len(pending) > _MOST_SYMBOLS or sum(s[0] in _CLOSING for s in pending) > _MOST_SYMBOLS / 4:
        raise ValueError("it is too long; make several predictions of it")
    formula = _expression(pending, 0)
    if pending:
        raise _unexpected(pending[-1])
    if not isinstance(formula, Operation) or not _is_claim(formula):
        raise ValueError("it compares nothing; use <, > or =")
    return formula


def value_of(term: Term, surprisals: Surprisals) -> float:
    """Compute a term. A claim gives 1 or 0, and each tied `<` or `>` counts as a coin's toss."""
    if isinstance(term, Region):
        return surprisals(term)
    if not isinstance(term, Operation):
        return term
    left, right = value_of(term.left, surprisals), value_of(term.right, surprisals)
    is_tied = abs(left - right) <= _TIED_WITHIN
    return {
        "+": left + right,
        "-": left - right,
        "<": 0.5 if is_tied else float(left < right),
        ">": 0.5 if is_tied else float(left > right),
        "=": float(abs(left - right) <= _EQUAL_WITHIN),
        "&": left * right,
        "|": left + right - left * right,
    }[term.operator]


def regions_in(term: Term) -> Iterator[Region]:
    """Yield the regions that a term reads."""
    if isinstance(term, Region):
        yield term
    elif isinstance(term, Operation):
        yield from regions_in(term.left)
        yield from regions_in(term.right)


def comparisons_in(term: Term) -> Iterator[Operation]:
    """Yield the comparisons that a claim is made of."""
    if isinstance(term, Operation) and term.operator in _LOGIC:
        yield from comparisons_in(term.left)
        yield from comparisons_in(term.right)
    elif isinstance(term, Operation) and term.operator in _COMPARISONS:
        yield term


def worked_out(claim: Term, surprisals: Surprisals) -> str:
    """Write a claim with the two sides of each comparison as numbers."""
    if not isinstance(claim, Operation) or not _is_claim(claim):
        return f"{value_of(claim, surprisals):.3f}"
    left, right = worked_out(claim.left, surprisals), worked_out(claim.right, surprisals)
    text = f"{left} {claim.operator} {right}"
    return f"[{text}]" if claim.operator == "|" else text


def _expression(pending: list[re.Match[str]], level: int) -> Term:
    """Take from `pending` the operands that the operators of one level of binding join."""
    if level == len(_LOOSEST_FIRST):
        return _operand(pending)
    left = _expression(pending, level + 1)
    while pending and pending[-1][0] in _LOOSEST_FIRST[level]:
        symbol = pending.pop()
        right, joins_claims = _expression(pending, level + 1), symbol[0] in _LOGIC
        if not _is_claim(left) == _is_claim(right) == joins_claims:
            wanted = "comparison" if joins_claims else "number"
            raise ValueError(f"{_placed(symbol)} needs a {wanted} on each side")
        left = Operation(symbol[0], left, right)
    return left


def _operand(pending: list[re.Match[str]]) -> Term:
    """Take from `pending` a region, a number or an expression in brackets."""
    if not pending:
        raise ValueError("it ends too soon")
    symbol = pending.pop()
    if symbol["condition"]:
        number = None if symbol["number"] == "*" else int(symbol["number"])
        return Region(number, symbol["condition"])
    if symbol["constant"]:
        return float(symbol[0])
    if symbol[0] == "-" and pending and pending[-1]["constant"]:
        return -float(pending.pop()[0])
    if symbol[0] not in _CLOSING:
        raise _unexpected(symbol)
    inside = _expression(pending, 0)
    if not pending:
        raise ValueError(f"{_placed(symbol)} is never closed")
    if (closing := pending.pop())[0] != _CLOSING[symbol[0]]:
        raise _unexpected(closing)
    return inside


def _is_claim(term: Term) -> bool:
    """Tell what is true or false from what is a number."""
    return isinstance(term, Operation) and term.operator not in _ARITHMETIC


def _placed(symbol: re.Match[str]) -> str:
    """Name a symbol and its place."""
    return f"{symbol[0]!r} at character {symbol.start() + 1}"


def _unexpected(symbol: re.Match[str]) -> ValueError:
    """Make the error for a symbol that can't stand where it does."""
    return ValueError(f"{_placed(symbol)} is out of place; a region is written (6;%condition%)")
