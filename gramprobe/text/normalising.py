"""One spelling for text that looks the same."""

import re
import unicodedata

from gramprobe.storage.hashing import text_number

INVISIBLE = "\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff"
_DROPPED = re.compile(
    r"\x1b\[[\d;]*m"  # A terminal's colours.
    # Joiners spell words in Arabic and Indic scripts, and build emoji.
    rf"|(?!(?<=[\u0600-\u1fff\u2100-\U0010ffff])[\u200c\u200d])[{INVISIBLE}]"
    r"|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]"
)
# Only on Cyrillic letters is an accent a stress mark; in other scripts it spells the word.
_STRESS = re.compile("(?<=[А-яЁё\u0306\u0308])[\u0300\u0301]+")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def normalise(text: str) -> str:
    """Compose letters, drop stress marks and invisible characters, and tidy the spaces."""
    text = unicodedata.normalize("NFC", _STRESS.sub("", _DROPPED.sub("", text)))
    return " ".join(text.replace("ѐ", "е").replace("ѝ", "и").split())


def sentence_key(sentence: str) -> int:
    """Equal for normalised sentences that differ only in capitals, ё, spacing or punctuation."""
    return text_number(_NOT_ALPHANUMERIC.sub("", sentence.casefold().replace("ё", "е")))
