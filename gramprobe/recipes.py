"""Find and read YAML recipes: a path, or the name of a shipped one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.shipped import CONFIGS
from gramprobe.text.yaml_files import read_mapping


def size_recipe(size: str) -> str:
    """The recipe that `RECIPE=` names: a shipped size, or a user's file."""
    return size if Path(size).is_file() else f"size/{size}"


def load_recipes(names: Sequence[str], encoding: str | None = None) -> list[dict[str, Any]]:
    """The recipes in the order to apply them: first all that they extend, each once."""
    bases: dict[Path, dict[str, Any]] = {}

    def load(path: Path, below: tuple[Path, ...]) -> dict[str, Any]:
        if path in below:
            raise UserError(f"{path} extends itself.")
        recipe = read_mapping(path, "model, data and trainer", encoding)
        parents = recipe.pop("extends", [])
        for parent in parents if isinstance(parents, list) else [parents]:
            found = _find(str(parent), path.parent)
            bases.setdefault(found, load(found, (*below, path)))
        return recipe

    recipes = [load(_find(name, Path()), ()) for name in names]
    return [*bases.values(), *recipes]


def _find(name: str, beside: Path) -> Path:
    shipped = CONFIGS / f"{name.removeprefix('configs/').removesuffix('.yaml')}.yaml"
    for path in (beside / Path(name).expanduser(), shipped):
        if path.is_file():
            return path.resolve()
    files = (file for file in CONFIGS.glob("*/*.yaml") if file.parent.name != "rules")
    known = sorted(f"{file.parent.name}/{file.stem}" for file in files)
    raise UserError(f"Unknown recipe {name}: it is no file, and not one of {', '.join(known)}.")
