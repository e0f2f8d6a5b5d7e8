"""YAML as people write it."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from gramprobe.errors import UserError
from gramprobe.text.decoding import read_lines
from gramprobe.text.files import find_files

_MOST_VALUES = 100_000


class _Loader(yaml.SafeLoader):
    """A safe YAML loader that reads `1e-3` as a number, and refuses a repeated key."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """Build a mapping, unless a key stands in it twice."""
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode) and key.value in seen and key.value != "<<":
                problem = f"the key {key.value} stands twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
        return super().construct_mapping(node, deep)


def _exponential(_: Any, node: Any) -> float:
    """Read a number with an exponent, as an integer where it is whole: `1e6` steps."""
    value = float(node.value)
    return int(value) if value.is_integer() and abs(value) < 1e15 else value


_Loader.add_constructor("!exponential", _exponential)
_Loader.add_implicit_resolver(
    "!exponential",
    re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"),
    list("-+.0123456789"),
)


def _values_in(tree: Any) -> Iterator[bool]:
    """Yield once for each value in nested mappings and lists, so that they can be counted."""
    pending = [tree]
    while pending:
        node = pending.pop()
        pending += (
            node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
        )
        yield True


def read_mapping(path: Path, expected_keys: str, encoding: str | None = None) -> dict[str, Any]:
    """Read a YAML file that holds a mapping. A refusal suggests the `expected_keys`."""
    file, *others = find_files([path], quietly=True)
    if others:
        raise UserError(f"{path} holds several files. Name the YAML file itself.")
    # Text copied from a web page is often indented with no-break spaces.
    text = "\n".join(read_lines(file, encoding)).replace("\u00a0", " ").replace("\u00ad", "")
    try:
        mapping = yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}:{mark.line + 1}" if mark else path
        raise UserError(f"{where}: not valid YAML ({getattr(error, 'problem', error)}).") from None
    if next(islice(_values_in(mapping), _MOST_VALUES, None), False):
        raise UserError(f"{path}: with its aliases it holds over {_MOST_VALUES:,} values.")
    if not isinstance(mapping, dict | None):
        raise UserError(f"{path}: expected a mapping with keys such as {expected_keys}.")
    return {str(key): value for key, value in (mapping or {}).items()}
