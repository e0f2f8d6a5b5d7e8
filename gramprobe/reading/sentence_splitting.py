"""Split a paragraph into sentences: Cyrillic by razdel, and any other script by general rules."""

import re
from collections.abc import Iterator

import regex
from razdel.segmenters.sentenize import DELIMITER, SentSplit, sentenize
from razdel.segmenters.sokr import INITIALS, PAIR_SOKRS, SOKRS

from gramprobe.reading.scripts import CLOSERS, SENTENCE_ENDS, UNSPACED, is_small_letter

_DASH = "[-–—]"
_CANDIDATE = regex.compile(
    # Marks, Ethiopic's full stop as it is typed, a speech that breaks off, or Greek's question mark.
    rf"(?P<marks>[{SENTENCE_ENDS}](?: ?[{SENTENCE_ENDS}])*+"
    rf"|፡፡|(?:--|[–—])(?=\p{{Quotation_Mark}}+ )|;(?<=\p{{Greek}};))"
    # Where no space follows, a mark that could open a quotation is taken to do so.
    rf"(?P<closers>(?:[{CLOSERS}]+(?= )|[”’\p{{Close_Punctuation}}]| »(?= )"
    rf"| ?{_DASH}+\p{{Quotation_Mark}}+(?= ))*+)"
    r"(?P<dash>(?<=\.)(?:--+|—))?(?P<space> ?)"
)
_NEXT_WORD = regex.compile(r"([^\p{L}\p{N}]{0,12}+)([\p{L}\p{N}]+)")
_LAST_WORDS = regex.compile(r"(?r)(?:(\p{L}+) )?[^\w ]*([\w.'’]*)$")
_SPEAKER_AND_VERB = regex.compile(r"((?:\p{Lu}[\w.'’-]* ){1,3})(?:had )?(\p{Ll}+)")
_INITIALS = regex.compile(r"[\p{Lu}a-z]|(?:\p{L}{1,2}\.)+\p{L}")
_ORDINAL = regex.compile(r"\d{1,3}|(?:\d{1,2}\.)+\d{1,2}|[IVX]{2,6}")
_IS_UNSPACED = regex.compile(f"[{UNSPACED}]").match
_LOOKED_BACK = 40
_RAZDEL_CANDIDATE = re.compile(DELIMITER)
_RAZDEL_WINDOW = 10
_RUSSIAN_ABBREVIATIONS = {*SOKRS, *INITIALS, *(words[0] for words in PAIR_SOKRS)}
_IS_RUSSIAN_WORD = re.compile("[А-яЁё]{2,}").fullmatch
_ENDS_BEFORE_CAPITAL = re.compile("[.?!…] (?:[-–—] )?[А-ЯЁ]").match


def _words(listed: str) -> frozenset[str]:
    """Make a set of the words in a text."""
    return frozenset(listed.split())


# Most of these words are English or German. The first stand before what they belong to, so they
# end no sentence.
_LEADING_ABBREVIATIONS = _words(
    "mr mrs ms messrs mstr dr prof rev st mt capt lieut lt sgt mme mlle mdlle mgr viz vs cf e.g i.e "
    "hr hrn frl ew sr sra srta dra dott sel bzw ca vgl sog evtl ggf inkl bspw z.b d.h"
)
# Without their capital, these are words.
_TITLES = _words("Col Gen Gov Hon Maj Sen Rep Fr Se Geh Kgl Hl Joh Friedr Wilh Chr Wm Geo Thos Sig")
_BEFORE_NUMBERS = _words(
    "no nos nr vol vols pp ch chap fig sec art abs abb bd kap tab approx "
    "jan feb mar apr jun jul aug sep sept oct okt nov dec dez"
)
# These may end a sentence too.
_TRAILING_ABBREVIATIONS = _words(
    "etc esq jr co inc ltd corp bros al usw usf dgl mio mrd jh str anm"
)
_SENTENCE_OPENERS = _words(
    "I He She It We You They The This That These Those There Then But And So Now When What Why How "
    "Who If In As At For His Her My Our Their Yes No Well Oh After However "
    "Ich Du Er Sie Es Wir Ihr Der Die Das Ein Eine Aber Und Doch Da Dann Als Wenn Was Wie Wer Man "
    "Nun Im Am Auch Dies Diese Dieser Ja Nein"
)
# German writes an ordinal with a full stop: am 3. Mai.
_BEFORE_ORDINALS = _words(
    "am im vom zum zur beim ins der die das dem den des ein eine einem einen einer "
    "sein seine seinem seinen seiner seines ihr ihre ihrem ihren ihrer ihres jeden jedem jeder"
)
_AFTER_ORDINALS = _words(
    "Januar Jänner Februar März April Mai Juni Juli August September Oktober November Dezember "
    "Jahrhundert Jahrhunderts Kapitel Auflage Klasse Platz"
)
_SPEECH_VERBS = _words(
    "said says asked asks cried replied answered exclaimed shouted whispered inquired enquired "
    "demanded called added continued repeated thought muttered murmured remarked observed "
    "screamed yelled gasped roared echoed suggested began ejaculated groaned sighed retorted"
)


def split_sentences(paragraph: str, cyrillic: bool) -> list[str]:
    """Split a normalised paragraph of a text that is, or is not, mostly `cyrillic`."""
    return list(_as_razdel(paragraph) if cyrillic else _sentences(paragraph))


def _as_razdel(text: str) -> Iterator[str]:
    """Yield what `razdel.sentenize` does, but ask its slow rules only where there is a doubt."""
    start = 0
    for end in _RAZDEL_CANDIDATE.finditer(text):
        at, stop = end.span()
        if not text[stop : stop + 1].isspace():
            continue
        left = text[max(at - _RAZDEL_WINDOW, 0) : at]
        word = left.rpartition(" ")[2]
        if (
            _ENDS_BEFORE_CAPITAL(text, at)
            and _IS_RUSSIAN_WORD(word)
            and word.lower() not in _RUSSIAN_ABBREVIATIONS
        ) or not sentenize.join(
            SentSplit(left, end[0], text[stop : stop + _RAZDEL_WINDOW], text[start:at])
        ):
            yield text[start:stop].strip()
            start = stop
    yield text[start:].strip()


def _sentences(text: str) -> Iterator[str]:
    """Yield the text between the candidates that do end a sentence."""
    start, has_capitals = 0, not text.islower()
    for end in _CANDIDATE.finditer(text):
        before = text[max(start, end.start() - _LOOKED_BACK) : end.start()]
        if _ends_sentence(before, end, has_capitals):
            yield text[start : end.start("space")]
            start = end.end()
    yield text[start:]


def _ends_sentence(before: str, end: regex.Match[str], has_capitals: bool) -> bool:
    """Tell whether a candidate ends a sentence, given the last of that sentence's text."""
    following = _NEXT_WORD.match(end.string, end.end())
    if not following or not before or before[-1] in "([（":
        return False
    (opening, word), marks, closers = following.groups(), end["marks"], end["closers"]
    if opening.startswith((*",;:，、",)):
        return False
    if not marks.isascii() and marks[-1] not in ".!?…–—":  # Such a mark has no other use.
        is_quoted = closers and word.startswith(("と", "って"))
        return not is_quoted and not (marks == "．" and before[-1].isdigit())
    if not end["space"] and not end["dash"]:
        return marks[-1] in "!?" and bool(_IS_UNSPACED(before[-1]) and _IS_UNSPACED(word))
    if is_small_letter(word[0]) and (has_capitals or marks != "."):
        return False
    if marks == ".":
        return bool(closers) or _is_full_stop(before, opening, word)
    if closers:
        return not _names_speaker(end.string, end.end())
    return not (word == "I" and marks.endswith((".", "…")))


def _is_full_stop(before: str, opening: str, following: str) -> bool:
    """Tell a sentence's full stop from that of an abbreviation, an initial or an ordinal."""
    last_words = _LAST_WORDS.search(before)
    earlier, word = last_words.groups("") if last_words else ("", "")
    word = word.strip("_'’")
    if word.lower() in _LEADING_ABBREVIATIONS or word in _TITLES:
        return False
    if word.lower() in _BEFORE_NUMBERS and following[0].isdigit():
        return False
    if word == "I" and earlier.islower():  # So did I.
        return True
    if _ORDINAL.fullmatch(word):
        if before == word or following in _AFTER_ORDINALS:
            return False
        may_go_on = earlier.lower() in _BEFORE_ORDINALS
    else:
        may_go_on = word.lower() in _TRAILING_ABBREVIATIONS or bool(_INITIALS.fullmatch(word))
    starts_speech = bool(opening) and opening[0] in "\"'“‘„»«"
    return not may_go_on or starts_speech or following in _SENTENCE_OPENERS


def _names_speaker(text: str, start: int) -> bool:
    """Tell whether English text goes on after a speech, as in `"Who?" Tom asked.`"""
    found = _SPEAKER_AND_VERB.match(text, start)
    if not found or found[2] not in _SPEECH_VERBS:
        return False
    first = found[1].split()[0]
    return first == "I" or first not in _SENTENCE_OPENERS
