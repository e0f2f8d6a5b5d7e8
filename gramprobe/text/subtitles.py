"""The spoken lines of SubRip and WebVTT files."""

import html
import re
from collections.abc import Iterable, Iterator

import pysubs2

from gramprobe.errors import UserError

SUBTITLE_SUFFIXES = (".srt", ".vtt")
_NEW_SPEAKER = re.compile(r"\n(?=\s*[-–—])")
_MARKUP = re.compile(r"</?[A-Za-z][^<>]*>|<\d[\d:.]*>")


def spoken_lines(lines: Iterable[str], suffix: str, name: str) -> Iterator[str]:
    """Yield a line for each speaker's turn: wrapped cues joined, timings and markup gone."""
    text = "\n".join(line.strip() for line in lines)
    if suffix == ".vtt":
        text = _cues_only(text)
    events = pysubs2.SSAFile.from_string(_MARKUP.sub("", text), format_=suffix[1:]).events
    if text.strip() and not events:
        raise UserError(f"{name}: found no subtitle timings. If it is plain text, name it .txt.")
    for event in events:
        for turn in _NEW_SPEAKER.split(html.unescape(event.plaintext)):
            if turn.strip():
                yield " ".join(turn.split())


def _cues_only(text: str) -> str:
    """Drop notes, styles and cue names, which pysubs2 would add to the cue before them."""
    cues = (re.search(r"^.*-->(?s:.*)", block, re.MULTILINE) for block in text.split("\n\n"))
    return "\n\n".join(cue.group() for cue in cues if cue)
