"""How the program speaks to its user outside of results."""

import sys


class UserError(Exception):
    """A mistake in the input. The message names the cause; commands exit with status 2."""


def announce(message: str) -> None:
    """Say something on standard error, which keeps standard output for results."""
    print(message, file=sys.stderr, flush=True)
