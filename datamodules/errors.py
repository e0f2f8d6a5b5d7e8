"""How the program speaks to its user outside of results."""

import sys


class UserError(Exception):
    """A mistake in the input. The message names the cause; commands exit with status 2."""


class Diverged(UserError):
    """Training produced numbers that are no numbers."""

    def __init__(self, finding: str) -> None:
        advice = "Earlier checkpoints are kept. Start a new run with a lower model.learning_rate."
        super().__init__(f"{finding} {advice}")


def announce(message: str) -> None:
    """Say something on standard error, which keeps standard output for results."""
    print(message, file=sys.stderr, flush=True)
