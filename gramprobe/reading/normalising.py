"""One spelling for text that looks the same."""

import re
import unicodedata

from gramprobe.reading.scripts import INVISIBLE, MARKS
from gramprobe.storage.hashing import text_number

_DROPPED = re.compile(
    r"\x1b\[[\d;]*m"  # A terminal's colours.
    # Joiners spell words in Arabic and Indic scripts, and build emoji.
    rf"|(?!(?<=[\u0600-\u1cff\u2100-\U0010ffff])[\u200c\u200d])[{INVISIBLE}]"
    r"|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]"
)
# Only on a Cyrillic letter is an accent a stress mark. Elsewhere it spells the word, as it does in
# the Macedonian letters ѓ and ќ.
_STRESS = re.compile(
    "(?:(?<=[\u0400-\u04ff])|(?<=[\u0400-\u04ff][\u0306\u0308]))(?!(?<=[гкГК])\u0301)[\u0300\u0301]+"
)
_COMPOSED_WITH_STRESS = str.maketrans("ѐѝЀЍ", "еиЕИ")
_MAY_BE_STRESSED = re.compile("[\u0300\u0301\u0340\u0341ѐѝЀЍ]")
# In Bulgarian and Macedonian the accent tells these words from и, се and не.
_SPELLED_WITH_GRAVE = re.compile(
    r"(?i)(?<![\w\u0300\u0301])(ѝ|и\u0300|[сн](?:ѐ|е\u0300))(?![\w\u0300\u0301])"
)
# The marks on a letter stay, but for the dot that case folding leaves of İ.
_NOT_SPELLING = re.compile(rf"(?:[^\w{MARKS}]|_|^|(?<=i)\u0307)[\W_]*")
_MAY_BE_A_MARK = re.compile("[^\0-\u02ff\u0400-\u0482\u2000-\u206f]")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_NOT_ALPHANUMERIC_BYTES = bytes(
    byte for byte in range(256) if not bytes([byte]).decode("cp1251", "replace").isalnum()
)


def normalise(text: str) -> str:
    """Compose letters, drop stress marks and invisible characters, and tidy the spaces."""
    text = text if text.isprintable() else _DROPPED.sub("", text)
    if _MAY_BE_STRESSED.search(text):
        parts = _SPELLED_WITH_GRAVE.split(text)
        text = "".join(part if at % 2 else _unstressed(part) for at, part in enumerate(parts))
    text = unicodedata.normalize("NFC", text)
    return " ".join(text.split())


def _unstressed(text: str) -> str:
    """Drop the stress marks of Cyrillic letters."""
    return unicodedata.normalize("NFC", _STRESS.sub("", text)).translate(_COMPOSED_WITH_STRESS)


def sentence_key(sentence: str) -> int:
    """Hash a normalised sentence without its capitals, ё, spaces and punctuation."""
    folded = sentence.casefold().replace("ё", "е")
    try:  # Most Russian and English fits this code page, and bytes are the quickest to sift.
        kept = folded.encode("cp1251").translate(None, _NOT_ALPHANUMERIC_BYTES).decode("cp1251")
    except UnicodeEncodeError:
        unwanted = _NOT_SPELLING if _MAY_BE_A_MARK.search(folded) else _NOT_ALPHANUMERIC
        kept = unwanted.sub("", folded)
    return text_number(kept)
