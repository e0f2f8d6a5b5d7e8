"""The morphological analyser: pymorphy3, or pymorphy2 as in the paper."""

import inspect
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any
from unittest.mock import patch

from gramprobe.errors import UserError

ANALYSERS = ("pymorphy3", "pymorphy2")


@cache
def load_analyser(name: str = "pymorphy3") -> Any:
    """Load an analyser with its Russian dictionary, once in each process."""
    if name not in ANALYSERS:
        raise UserError(f"Unknown analyser {name!r}. Choose from {', '.join(ANALYSERS)}.")
    try:
        package, dictionary = import_module(name), import_module(f"{name}_dicts_ru")
    except ImportError:
        raise UserError(f"{name} is not installed. Run: pip install {name}") from None
    # pymorphy2 calls a function that Python 3.11 removed; the path spares it pkg_resources.
    with patch.object(inspect, "getargspec", _getargspec, create=True):
        return package.MorphAnalyzer(path=dictionary.get_path(), lang="ru")


def dictionary_version(name: str) -> str:
    """Return the version of an analyser's dictionary, checking that it loads."""
    load_analyser(name)
    return version(f"{name}-dicts-ru")


def _getargspec(function: Any) -> tuple[Any, ...]:
    """Stand in for `inspect.getargspec`."""
    return tuple(inspect.getfullargspec(function)[:4])
