"""`fit`, `validate`, `test` and `predict`, which run in the program's own process."""

import os
from argparse import SUPPRESS, Namespace
from typing import TYPE_CHECKING, Any, NoReturn

import gramprobe
from gramprobe.errors import UserError
from gramprobe.launching.job import leave_outcome, reporting_back
from gramprobe.launching.training import fit, require_runnable, run_details, training_recipe
from gramprobe.lifetime import ECHOED
from gramprobe.options import checked_arguments
from gramprobe.recipes.pretraining import layered
from gramprobe.recipes.recipe import Recipe
from gramprobe.storage.result import Result
from gramprobe.user_code import one_command
from lightning_app.flags import CommandParser, recipe_keys, summary
from lightning_app.output import print_result
from lightning_app.training.building import build

if TYPE_CHECKING:
    from lightning_app.training.cli import RunCLI

_HELP = ("-h", "--help")
_KEYS_HELP = """Each key of the recipe is a flag too, such as --model.layers=4, --name, --measures,
--seed_everything, --wandb.mode, --wandb.project, --wandb.entity or --wandb.group. After --config
RECIPE, --print_config shows the keys with their values, and --help describes them."""


def run(command: str, arguments: list[str]) -> dict[str, Any]:
    """Run the subcommand, print its result and return it. Only the first rank has one.

    With `--check` it refuses what it would refuse, runs nothing, and answers with the whole config.
    `--describe` is a check that also answers with the run's identity.
    """
    with reporting_back(), one_command():
        options = _options(command, arguments)
        recipe = _recipe(command, options)
        if not options.questions:
            require_runnable(command, recipe)
        cli = build(command, recipe, options.questions)  # First: it imports Lightning quickly.
        from lightning_app.training.run import execute, is_first_rank

        only_checks = options.check or options.describe
        folder = execute(cli, check=only_checks, slim=options.slim)
        if not is_first_rank():
            return {}
        result = _checked(cli, options.describe) if only_checks else run_details(folder)
        leave_outcome(details=result)
    if ECHOED not in os.environ:
        print_result(command, Result([], [], result), options.json or only_checks)
    return result


def parse(command: str, arguments: list[str]) -> "RunCLI":
    """Check a command line and build its model and data, without running anything."""
    options = _options(command, arguments)
    return build(command, _recipe(command, options), options.questions)


def _checked(cli: "RunCLI", with_identity: bool) -> dict[str, Any]:
    """Give what a check answers. The identity takes longer, since it prepares the run's data."""
    return {"config": cli.resolved} | ({"identity": cli.identity()} if with_identity else {})


class _Parser(CommandParser):
    """The flags of `fit`, which the other three share, and those that the launcher adds."""

    def __init__(self, command: str) -> None:
        """Make the parser. Its mistakes are raised, since a launcher may be waiting to hear them."""
        described = summary(getattr(gramprobe, command))
        super().__init__(command, fit, description=described, epilog=_KEYS_HELP)
        for name in ("--check", "--describe", "--whole-config", "--slim"):
            self.add_argument(name, action="store_true", help=SUPPRESS)

    def add_argument(self, *names: str, **settings: Any) -> Any:
        """Add a flag. As in Lightning, `--config` is also `-c`, and keys alone may make a recipe."""
        if names[0] == "--config":
            return super().add_argument("--config", "-c", **settings | {"required": False})
        return super().add_argument(*names, **settings)

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        """Refuse the command line."""
        raise UserError(message)


def _options(command: str, arguments: list[str]) -> Namespace:
    """Read the flags. `keys` gets the recipe's own, and `questions` those that only ask about it."""
    parser = _Parser(command)
    # After a recipe, --help is LightningCLI's to answer, which knows that recipe's keys.
    about_recipe = [word for word in arguments if word in _HELP] if arguments[1:] else []
    flags, rest = parser.flags_and_others([word for word in arguments if word not in about_recipe])
    parsed = parser.parse_args(flags)
    options = Namespace(**vars(parsed), given=checked_arguments(fit, parser.given(parsed)))
    words: list[str] = []
    options.questions = about_recipe
    while rest:
        flag = rest[0].partition("=")[0]
        asks = flag == "--print_config" or flag.endswith(".help")
        has_value = flag == rest[0] and rest[1:] and not rest[1].startswith("--")
        (options.questions if asks else words).extend(rest[: 1 + bool(has_value)])
        rest = rest[1 + bool(has_value) :]
    options.keys = list(recipe_keys(words))
    return options


def _recipe(command: str, options: Namespace) -> Recipe:
    """Give the recipe that the flags stand for."""
    if options.whole_config:  # Nothing comes from the run's own config.yaml.
        return layered([], options.config, options.keys)
    return training_recipe(command, options.config, options.given, options.keys)
