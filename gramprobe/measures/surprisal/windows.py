"""Overlapping windows over a text that is longer than a model can read."""

from typing import NamedTuple

from gramprobe.errors import UserError
from gramprobe.models.tokenising import Pieces


class Window(NamedTuple):
    """A stretch of a text between the text's own special tokens.

    It answers for the positions `owned` of the whole text, which stand `shift` places earlier here.
    """

    pieces: Pieces
    owned: range
    shift: int


def windows(pieces: Pieces, limit: int, looks_ahead: bool) -> list[Window]:
    """Cover a text with windows of at most `limit` tokens, each half a window after the last.

    A window answers for its later half or, if the model `looks_ahead`, for its middle half. The
    first and the last also answer for the text's ends.
    """
    own = pieces.within()
    first, stop = own[0], own[-1] + 1
    room = limit - (len(pieces.ids) - len(own))
    if room < 2:
        raise UserError(f"The model reads only {limit} tokens at once, which is too few.")
    found, start, answered = [], first, first
    while answered < stop:
        end = min(start + room, stop)
        until = end - room // 4 if looks_ahead and end < stop else end
        cut = Pieces._make([*part[:first], *part[start:end], *part[stop:]] for part in pieces)
        found.append(Window(cut, range(answered, until), start - first))
        start, answered = start + room // 2, until
    return found
