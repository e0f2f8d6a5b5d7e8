"""Nothing that was released has gone. `test_public_functions.py` checks the JSON keys."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

from gramprobe.interventions.inflect.rules import find_rule
from gramprobe.recipes.files import load_recipes
from lightning_app import run
from lightning_app.training.command import parse
from tests import released


@pytest.mark.parametrize(("path", "arguments"), released.NAMES.items(), ids=released.NAMES)
def test_a_name_keeps_its_place_and_its_arguments(path, arguments):
    package, name = path.split(".")
    assert name in import_module(package).__all__
    found = getattr(import_module(package), name)
    if arguments:
        assert (
            list(inspect.signature(found).parameters)[: len(arguments.split())] == arguments.split()
        )


@pytest.mark.parametrize("command", released.FLAGS)
def test_a_command_keeps_its_flags(command, capsys):
    with pytest.raises(SystemExit):
        run([command, "--help"])
    offered = re.findall(r"--?[a-z][\w.-]*\w|-c", capsys.readouterr().out)
    assert {*released.FLAGS[command].split(), "--json"} <= set(offered)


def test_the_recipes_the_rules_and_the_make_targets_are_there():
    assert all(load_recipes([name])[-1] is not None for name in released.RECIPES.split())
    assert [find_rule(name).name for name in released.RULES.split()] == released.RULES.split()
    makefile = (Path(__file__).parents[1] / "Makefile").read_text("utf-8")
    assert set(released.MAKE_TARGETS.split()) <= set(re.findall(r"(?m)^([\w-]+):", makefile))


@pytest.mark.parametrize("recipe", ["pretrain/good", "probe/neurons", "rh/chart"])
def test_a_stored_config_names_only_released_class_paths(recipe):
    named = re.findall(r"class_path: (\S+)", parse("fit", [f"--config={recipe}"]).resolved)
    assert len(named) > 3
    assert set(named) <= set(released.NAMES)
