"""A stored run goes on with the reading of its trees that it began with."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gramprobe.recipes.recipe import Recipe
from gramprobe.storage.formats import read_json
from gramprobe.storage.manifest import MANIFEST


def as_begun(recipe: Recipe, stored: Mapping[str, Any]) -> Recipe:
    """Give a recipe of trees the cleaning of a stored manifest, unless it sets one itself."""
    has_trees = recipe.get("data.class_path") == "datamodules.TreeData"
    if not has_trees or recipe.get("data.cleaning") or "trees" not in (stored.get("inputs") or {}):
        return recipe
    return recipe.changed({"data.cleaning": stored["settings"]["data"].get("cleaning", 1)})


def as_begun_in(recipe: Recipe, folder: Path) -> Recipe:
    """Do that with a folder's manifest, if it has one."""
    manifest = folder.expanduser() / MANIFEST
    return as_begun(recipe, read_json(manifest)) if manifest.is_file() else recipe
