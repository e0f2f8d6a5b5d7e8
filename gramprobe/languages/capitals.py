"""Changes of case that spell Turkish, Greek and German rightly, as `str`'s own don't."""

import re
import unicodedata

_DOTTED = str.maketrans({"i": "İ"})
_DOTLESS = str.maketrans({"I": "ı"})
_DIACRITICS = re.compile("[\u0300-\u036f]")
# Greek capitals bear no accents, so two dots must keep these vowels from reading as one.
_GREEK_HIATUS = re.compile("([ΑΕΟΥ])[\u0300\u0301]([ΙΥ])(?!\u0308)")
_GREEK_ACCENTS = re.compile("([Α-Ω])[\u0313\u0314]?(\u0308?)[\u0300\u0301\u0342]?")


def lower(word: str, dotless_i: bool = False) -> str:
    """Put a word in lower case. With `dotless_i`, I is the capital of ı, as in Turkish."""
    return (word.translate(_DOTLESS) if dotless_i else word).replace("İ", "i").lower()


def upper(word: str, dotless_i: bool = False) -> str:
    """Put a word in capitals. With `dotless_i`, the capital of i is İ, as in Turkish."""
    capitals = (word.translate(_DOTTED) if dotless_i else word).upper()
    parted = _GREEK_HIATUS.sub("\\1\\2\u0308", unicodedata.normalize("NFD", capitals))
    return unicodedata.normalize("NFC", _GREEK_ACCENTS.sub(r"\1\2", parted))


def capitalised(word: str, dotless_i: bool = False) -> str:
    """Give a word a first capital, which keeps its accent."""
    return (word[:1].translate(_DOTTED) if dotless_i else word[:1]).title() + word[1:]


def is_in_capitals(word: str) -> bool:
    """Tell whether a word is all capitals, and more than one. ß may stand among them."""
    return word.replace("ß", "").isupper() and sum(map(str.isupper, word)) > 1


def bare(word: str) -> str:
    """Reduce a word to what all its spellings share: no capitals, accents or dots."""
    return _DIACRITICS.sub("", unicodedata.normalize("NFD", word.casefold())).replace("ı", "i")
