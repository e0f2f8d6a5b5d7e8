"""The timed cues of SubRip and WebVTT files.

General subtitle libraries rewrite a cue into a styling language, and lose speech on the way: what
stands in braces, a last line that is a number, a cue that starts with a line of spaces.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

_TIME = r"-?(\d{1,9}(?: ?: ?\d{1,2}){1,2})(?:[.,:] ?(\d{1,9}))?"
_TIMING = re.compile(rf"(?:\d+\s+)?{_TIME}\s*(?:[-–—]+ ?(?:>|&gt;)|→)\s*{_TIME}")
# Some editors write no arrowhead. Fractions of a second then tell a timing from "9:00 - 17:00".
_EXACT_TIME = r"(\d{1,9}:\d\d:\d\d)[.,](\d{1,3})"
_BARE_TIMING = re.compile(rf"{_EXACT_TIME}\W+{_EXACT_TIME}$")
_WEBVTT_BLOCK = re.compile(r"(NOTE|WEBVTT)(\s|$)|(STYLE|REGION)$")


class Cue(NamedTuple):
    """The lines that are shown from `start` to `end`, in seconds, with their markup."""

    start: float
    end: float
    lines: list[str]


def read_cues(written: Iterable[str], is_webvtt: bool) -> list[Cue]:
    """Find each timing and the text below it, leaving out cue numbers, cue names and notes."""
    lines = [line.strip() for line in written]
    timings = {
        at: found
        for at, line in enumerate(lines)
        if (found := _TIMING.match(line) or _BARE_TIMING.match(line))
    }
    if not timings:
        return []
    first = min(timings)
    number, usual_gap = _last_line(lines[:first])
    cues = []
    for at, following in pairwise([*timings, len(lines)]):
        body = lines[at + 1 : following]
        last, gap = _last_line(body)
        place = len(body) - gap - 1
        stands_apart = place > 0 and not body[place - 1]
        if following == len(lines):  # The file may be cut short just after a cue's number.
            is_label = stands_apart and _follows(last, number)
        elif last.isdecimal() and number.isdecimal():
            is_label = gap <= usual_gap or (stands_apart and _follows(last, number))
        else:
            is_label = stands_apart and not gap and (is_webvtt or last.isdecimal())
        if is_label:
            body, number = body[:place], last
        text = _without_notes(body) if is_webvtt else [line for line in body if line]
        times = timings[at].groups()
        cues.append(Cue(_seconds(*times[:2]), _seconds(*times[2:]), text))
    return cues


def _last_line(lines: Sequence[str]) -> tuple[str, int]:
    """Return the last line that isn't blank, and how many blank ones follow it."""
    return next(((line, gap) for gap, line in enumerate(reversed(lines)) if line), ("", 0))


def _follows(number: str, previous: str) -> bool:
    """Tell whether two lines are consecutive cue numbers."""
    are_numbers = all(line.isdecimal() and len(line) < 10 for line in (number, previous))
    return are_numbers and int(number) == int(previous) + 1


def _without_notes(body: Sequence[str]) -> list[str]:
    """Drop the blank lines, and WebVTT's comments and styles, which run from one to the next."""
    kept, in_note = [], False
    for before, line in pairwise(["the timing", *body]):
        if not before:
            in_note = bool(_WEBVTT_BLOCK.match(line))
        if line and not in_note:
            kept.append(line)
    return kept


def _seconds(clock: str, fraction: str | None) -> float:
    """Convert `HH:MM:SS` or `MM:SS`, with the digits after its decimal sign, to seconds."""
    whole = sum(int(part) * 60**place for place, part in enumerate(reversed(clock.split(":"))))
    return whole + float(f"0.{fraction or 0}")
