"""What counts as a word in running text."""

import re

from gramprobe.text.normalising import INVISIBLE

_LETTERS = rf"[^\W_]+(?:[\u0300-\u036f{INVISIBLE}]+[^\W_]*)*"
WORD = re.compile(rf"{_LETTERS}(?:[-\u2010\u2011]{_LETTERS})*")


def count_words(text: str) -> int:
    """Runs of letters or digits, hyphenated ones as one; punctuation doesn't count."""
    return len(WORD.findall(text))
