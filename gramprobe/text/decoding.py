"""Lines of text from bytes, whatever the encoding and the line ends."""

import codecs
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator

from gramprobe.errors import UserError
from gramprobe.messages import caution
from gramprobe.text.expansion import most_expanded_bytes, too_expanded
from gramprobe.text.files import TextFile

MAX_LINE_CHARACTERS = 10_000_000
_SAMPLE_BYTES = 1 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CYRILLIC_CODE_PAGES = ("cp1251", "koi8-r", "cp866")
_UNDECODED = re.compile("[\udc80-\udcff]")
_DAMAGE = (
    EOFError,
    OSError,
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
    tarfile.TarError,
    UnicodeError,
    NotImplementedError,
)


def read_lines(file: TextFile, encoding: str | None = None) -> Iterator[str]:
    """Yield the lines without their ends. Undecodable bytes are an error, never replaced."""
    number = 0
    try:
        sample, allowed = _sample(file), most_expanded_bytes(file.path)
        encoding = _chosen(file, sample, encoding and _known(encoding))
        with file.open() as raw:
            text = io.TextIOWrapper(raw, encoding, errors="surrogateescape")
            while line := text.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                if (allowed := allowed - len(line)) < 0:
                    raise too_expanded(file.path)
                if len(line) > MAX_LINE_CHARACTERS:
                    raise UserError(
                        f"{file}:{number}: the line is longer than {MAX_LINE_CHARACTERS:,} "
                        "characters. Put a sentence or a paragraph on each line."
                    )
                if _UNDECODED.search(line):
                    raise UserError(
                        f"{file}:{number}: the line is not valid {encoding}. Mend it, or name "
                        "the file's encoding with --encoding."
                    )
                # Files joined with `cat` carry byte-order marks in the middle too.
                yield line.removesuffix("\n").removeprefix("\ufeff")
    except _DAMAGE as error:
        raise UserError(f"{file}:{number + 1}: cannot be read ({error}).") from None


def _known(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        raise UserError(f"Unknown encoding {encoding!r}. Try utf-8, cp1251 or koi8-r.") from None


def _sample(file: TextFile) -> bytes:
    """The file's start. If that looks like a bomb's, the rest is measured before it fills memory."""
    with file.open() as raw:
        sample, allowed = raw.read(_SAMPLE_BYTES), most_expanded_bytes(file.path)
        if len(sample) == _SAMPLE_BYTES and len(zlib.compress(sample, 1)) < len(sample) / 30:
            while chunk := raw.read(_SAMPLE_BYTES):
                if (allowed := allowed - len(chunk)) < 0:
                    raise too_expanded(file.path)
    return sample


def _chosen(file: TextFile, sample: bytes, given: str | None) -> str:
    """One option serves all of a command's files, so it leaves alone those that are plainly Unicode."""
    for mark, encoding in _MARKS:
        if sample.startswith(mark):
            return encoding
    guess, as_utf8 = _guess(sample), _as_utf8(sample)
    if given and (guess != "utf-8" or as_utf8.isascii() or _UNDECODED.search(as_utf8)):
        if guess not in (None, "utf-8", given):
            caution(f"{file}: reading as {given}, as asked, though it looks like {guess}.")
        return given
    if guess is None:
        raise UserError(f"{file} is not a text file. Leave it out, or save it as plain text.")
    if guess != "utf-8":
        caution(f"{file}: reading as {guess} (a guess; --encoding overrides it).")
    return guess


def _as_utf8(sample: bytes) -> str:
    return codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(sample)


def _guess(sample: bytes) -> str | None:
    # In UTF-16, Latin and Cyrillic letters have 0 or 4 in every second byte.
    for encoding, high_bytes in (("utf-16-le", sample[1::2]), ("utf-16-be", sample[::2])):
        if high_bytes.count(0) + high_bytes.count(4) > 0.8 * len(high_bytes) > 0:
            return encoding
    if sample.count(0) > len(sample) / 500 + 2:
        return None
    as_utf8 = _as_utf8(sample)
    invalid = len(_UNDECODED.findall(as_utf8))
    valid = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - invalid
    if invalid <= valid:
        return "utf-8"
    # Accented Latin letters stand alone, whereas Cyrillic ones make up whole words.
    if sum(map(len, re.findall(rb"[\x80-\xff]{2,}", sample))) < invalid / 2:
        return "cp1252"
    # Letter frequencies tell these apart on a single line, where general detectors can't.
    return max(_CYRILLIC_CODE_PAGES, key=lambda page: _russianness(sample.decode(page, "replace")))


def _russianness(text: str) -> float:
    common = "оеаинтсрвл"
    return sum(text.count(letter) + 0.8 * text.count(letter.upper()) for letter in common)
