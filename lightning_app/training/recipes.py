"""Find and read YAML recipes: a path, or the name of a shipped one."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

import configs
from datamodules.errors import UserError
from datamodules.text.decoding import read_lines
from datamodules.text.files import TextFile

_SHIPPED = Path(configs.__file__).parent


class _Loader(yaml.SafeLoader):
    """Reads `1e-3` as a number, which YAML 1.1 takes for text."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"),
    list("-+.0123456789"),
)


def size_recipe(size: str) -> str:
    """The recipe that `RECIPE=` names: a shipped size, or a user's file."""
    return size if Path(size).is_file() else f"size/{size}"


def load_recipes(names: Sequence[str]) -> list[dict[str, Any]]:
    """The recipes in the order to apply them: first all that they extend, each once."""
    bases: dict[Path, dict[str, Any]] = {}

    def load(path: Path, below: tuple[Path, ...]) -> dict[str, Any]:
        if path in below:
            raise UserError(f"{path} extends itself.")
        recipe = _read(path)
        parents = recipe.pop("extends", [])
        for parent in parents if isinstance(parents, list) else [parents]:
            found = _find(str(parent), path.parent)
            bases.setdefault(found, load(found, (*below, path)))
        return recipe

    recipes = [load(_find(name, Path()), ()) for name in names]
    return [*bases.values(), *recipes]


def _find(name: str, beside: Path) -> Path:
    shipped = _SHIPPED / f"{name.removeprefix('configs/').removesuffix('.yaml')}.yaml"
    for path in (beside / Path(name).expanduser(), shipped):
        if path.is_file():
            return path.resolve()
    known = sorted(
        p.relative_to(_SHIPPED).with_suffix("").as_posix() for p in _SHIPPED.rglob("*.yaml")
    )
    raise UserError(f"Unknown recipe {name}: it is no file, and not one of {', '.join(known)}.")


def _read(path: Path) -> dict[str, Any]:
    try:
        recipe = yaml.load("\n".join(read_lines(TextFile(path))), _Loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}:{mark.line + 1}" if mark else path
        raise UserError(f"{where}: not valid YAML ({getattr(error, 'problem', error)}).") from None
    if not isinstance(recipe, dict | None):
        raise UserError(f"{path}: a recipe is a mapping with keys such as model, data and trainer.")
    return recipe or {}
