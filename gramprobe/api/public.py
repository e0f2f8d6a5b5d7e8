"""What every public function does around its work."""

import reprlib
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec

from gramprobe.messages import gathered_cautions
from gramprobe.results.about import INVOCATION
from gramprobe.results.result import Result

Arguments = ParamSpec("Arguments")
_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 200


def public(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Record the call for the folder that it writes, and add its cautions to the result's notes."""

    @wraps(function)
    def call(*given: Arguments.args, **named: Arguments.kwargs) -> Result:
        """Call the function. `wraps` replaces this text with the function's own."""
        words = [*map(_brief, given), *(f"{name}={_brief(v)}" for name, v in named.items())]
        token = INVOCATION.set(INVOCATION.get() or f"gp.{function.__name__}({', '.join(words)})")
        try:
            with gathered_cautions() as cautions:
                result = function(*given, **named)
        finally:
            INVOCATION.reset(token)
        return replace(result, notes=list(dict.fromkeys([*cautions, *result.notes])))

    return call


def _brief(value: Any) -> str:
    """Give an argument as a short line of text."""
    text = _BRIEF.repr(value)
    return f"<{type(value).__name__}>" if "\n" in text else text
