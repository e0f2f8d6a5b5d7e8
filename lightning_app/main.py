"""The `gramprobe` and `lightning` programs. A command is imported only when it is chosen."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from typing import Any

from datamodules.errors import UserError, announce, explained
from datamodules.lifetime import exit_on_sigterm, follow_parent
from lightning_app.allocator import keep_freed_memory

_TRAINER_COMMANDS = {
    "fit": "train a recipe, or continue its run",
    "validate": "measure a checkpoint on validation data",
    "test": "measure a checkpoint on test data",
    "predict": "write a checkpoint's predictions",
}
_COMMANDS = {
    "study": "run the whole sibling experiment and write its report",
    "spoil": "change a grammatical category in a corpus",
    "score": "pseudo-log-likelihood of each line of a file",
    "fill-mask": "the top guesses of one or more models",
    "agreement": "does a model prefer the agreeing form?",
    "tasks": "turn a UD treebank into SentEval probing tasks",
    "neurons": "probe one or more models, down to neurons",
    "causal": "does a model use what a probe finds?",
    "trees": "show cleaned constituency trees and their RH distances",
    "rh": "run RH Probe's ablations and attacks",
    "induce": "unsupervised trees and their F1",
    "reappraise": "test perturbed masking against its baselines",
    "tune": "search a recipe's settings with Optuna",
    "report": "make the HTML report from results.csv files",
    "dashboard": "build the W&B workspace",
    "fetch": "list or download public data",
}
# A command that takes --config also takes its recipe's keys, as `fit` does.
_RECIPE_KEYS = ("--model.", "--data.", "--trainer.", "--wandb.", "--seed_everything")
_QUIET_LIBRARIES = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_SILENT": "true",
    # Child processes must not take a user's own `modules/` folder for ours.
    "PYTHONSAFEPATH": "1",
}


def run(arguments: Sequence[str]) -> dict[str, Any]:
    """Run a command as the shell would, and return the object that its `--json` prints.

    A mistake in the input raises `UserError`.
    """
    for name, value in _QUIET_LIBRARIES.items():
        os.environ.setdefault(name, value)
    arguments = [str(argument) for argument in arguments]
    command = _program_parser().parse_args(arguments[:1]).command
    if command in _TRAINER_COMMANDS:
        return dict(import_module("lightning_app.training.command").run(command, arguments[1:]))

    from lightning_app.output import print_json

    module = import_module(f"lightning_app.commands.{command.replace('-', '_')}")
    parser = argparse.ArgumentParser(
        prog=f"gramprobe {command}", description=module.__doc__, allow_abbrev=False
    )
    module.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options, recipe_keys = parser.parse_known_args(arguments[1:])
    if recipe_keys and not (hasattr(options, "config") and recipe_keys[0].startswith(_RECIPE_KEYS)):
        parser.error(f"unrecognized arguments: {' '.join(recipe_keys)}")
    options.command_line, options.recipe_keys = arguments, recipe_keys
    result: dict[str, Any] = module.run(options)
    (print_json if options.json else module.show)(result)
    return result


def _program_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gramprobe",
        description="What a masked language model knows about grammar, and how far to trust it.",
        epilog="gramprobe COMMAND --help describes a command.",
    )
    parser.add_argument("--version", action="version", version=version("gramprobe"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in (_COMMANDS | _TRAINER_COMMANDS).items():
        commands.add_parser(name, help=summary)
    return parser


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Russian must print in any locale.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    exit_on_sigterm()
    follow_parent()
    keep_freed_memory()
    try:
        run(sys.argv[1:] or ["--help"])
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (UserError, OSError, MemoryError) as error:
        announce(f"error: {explained(error)}")
        sys.exit(2)
    except KeyboardInterrupt:
        announce("\nInterrupted. Run the same command to continue.")
        sys.exit(130)
