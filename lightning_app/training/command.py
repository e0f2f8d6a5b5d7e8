"""`fit`, `validate`, `test` and `predict`."""

from argparse import ArgumentParser
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from gramprobe.api import training
from gramprobe.api.in_memory import PathName
from gramprobe.recipes.pretraining import Shortcuts
from gramprobe.recipes.recipe import Recipe
from gramprobe.results.numbers import with_interval
from lightning_app.output import note_if_synthetic, print_json, print_table
from lightning_app.training.arguments import recipe_keys
from lightning_app.training.building import build

if TYPE_CHECKING:
    from lightning_app.training.cli import RunCLI

_SHORTCUTS = [field.name for field in fields(Shortcuts)]


def run(command: str, arguments: list[str]) -> dict[str, Any]:
    """Call the command's function with its flags, and print what it returns."""
    options, questions = _options(command, arguments)
    if questions:
        build(command, _recipe(command, options), questions)
    result = getattr(training, command)(**options).details
    if result:  # Only the first rank has one.
        (print_json if "--json" in arguments else _show)(result)
    return dict(result)


def parse(command: str, arguments: list[str]) -> "RunCLI":
    """Check a command line and build its model and data, without running anything."""
    options, questions = _options(command, arguments)
    return build(command, _recipe(command, options), questions)


def _options(command: str, arguments: list[str]) -> tuple[dict[str, Any], list[str]]:
    """Give the function's arguments, and the flags that only ask about the recipe."""
    parser = ArgumentParser(prog=f"gramprobe {command}", add_help=False, allow_abbrev=False)
    parser.add_argument("-c", "--config", action="append", default=[])
    parser.add_argument("--corpus", nargs="+", action="extend", type=PathName)
    parser.add_argument("--json", action="store_true")
    for name in {"recipe", "out", "ckpt_path", *_SHORTCUTS} - {"corpus"}:
        parser.add_argument(f"--{name}")
    known, rest = parser.parse_known_args(arguments)
    words: list[str] = []
    questions: list[str] = []
    while rest:
        flag = rest[0].partition("=")[0]
        asks = flag in ("-h", "--help", "--print_config") or flag.endswith(".help")
        has_value = flag == rest[0] and rest[1:] and not rest[1].startswith("--")
        (questions if asks else words).extend(rest[: 1 + bool(has_value)])
        rest = rest[1 + bool(has_value) :]
    options = {name: value for name, value in vars(known).items() if name != "json"}
    return options | {"config": [*known.config, *recipe_keys(words)]}, questions


def _recipe(command: str, options: dict[str, Any]) -> Recipe:
    """Give the recipe that the function would run."""
    shortcuts = Shortcuts(**{name: options[name] for name in _SHORTCUTS})
    places = (options[name] for name in ("recipe", "out", "ckpt_path"))
    return training.training_recipe(command, options["config"], shortcuts, *places)


def _show(result: dict[str, Any]) -> None:
    """Print the last step's figures, and what became of the corpus."""
    if rows := result["results"]:
        print_table(
            f"{rows[0]['model']} at step {rows[0].get('step', 0):,}",
            ("task", "measure", "value [95% interval]", "data"),
            (
                (
                    row.get("text", row["task"]),
                    row.get("guess", row["metric"]),
                    with_interval(row),
                    "synthetic" if row.get("synthetic") else "real",
                )
                for row in rows
            ),
        )
    for note in result["notes"]:
        print(note)
    if corpus := result["corpus"]:
        print(
            f"Training text: {corpus['sentences']:,} sentences and {corpus['tokens']:,} tokens; "
            f"{corpus['truncated']:,} sentences were cut to data.max_length."
        )
        if spoiled := corpus["spoiling"]:
            print(f"Spoiled {spoiled['changed']:,} of {spoiled['eligible']:,} eligible words.")
    print(f"Saved in {result['out']}")
    if all(row.get("synthetic") for row in rows):
        note_if_synthetic(result)
    elif result["synthetic"]:
        print(
            "Agreement was tested on a synthetic treebank. TREEBANK= or --treebank gives a real one."
        )
