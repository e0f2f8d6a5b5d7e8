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
_MARKED = ("utf-8-sig", "utf-16", "utf-32")
# Rarer code pages are left to --encoding: among them all, a short file is often taken for another.
_GUESSED = (
    *(*_MARKED, "utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "koi8-r", "cp866"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254"),
)
_CYRILLIC = re.compile(rb"[\xc0-\xff]{3}")
_CASES = (re.compile(rb"[\xc0-\xdf]"), re.compile(rb"[\xe0-\xff]"))
_OTHER_CASE = bytes(byte ^ 0x20 if byte >= 0xC0 else byte for byte in range(256))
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
    """Return Python's own name for an encoding, and refuse one that it doesn't know."""
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        raise UserError(f"Unknown encoding {encoding!r}. Try utf-8, cp1251 or koi8-r.") from None


def _sample(file: TextFile) -> bytes:
    """Read a file's start. If that looks like a bomb's, measure the rest before it fills memory."""
    with file.open() as raw:
        sample, allowed = raw.read(_SAMPLE_BYTES), most_expanded_bytes(file.path)
        if len(sample) == _SAMPLE_BYTES and len(zlib.compress(sample, 1)) < len(sample) / 30:
            while chunk := raw.read(_SAMPLE_BYTES):
                if (allowed := allowed - len(chunk)) < 0:
                    raise too_expanded(file.path)
    return sample


def _chosen(file: TextFile, sample: bytes, given: str | None) -> str:
    """Settle a file's encoding.

    One option serves all of a command's files, so it leaves alone those that are plainly Unicode.
    """
    as_utf8 = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(sample)
    if _is_meant_as_utf8(as_utf8):
        is_plain = not as_utf8.isascii() and not _UNDECODED.search(as_utf8)
        return "utf-8" if is_plain or sample.startswith(codecs.BOM_UTF8) else given or "utf-8"
    import chardet  # Slow to load, and most files never need it.

    found = chardet.detect(_evidence(sample), include_encodings=_GUESSED, compat_names=False)
    guess = found["encoding"] and _known(found["encoding"])
    if guess in _MARKED:
        return "utf-8" if guess == "utf-8-sig" else guess
    if given:
        if guess not in (None, given):
            caution(f"{file}: reading as {given}, as asked, though it looks like {guess}.")
        return given
    if not guess:
        raise UserError(f"{file} is not a text file. Leave it out, or save it as plain text.")
    if guess != "utf-8":
        caution(f"{file}: reading as {guess} (a guess; --encoding overrides it).")
    return guess


def _evidence(sample: bytes) -> bytes:
    """Pick what chardet should see: the lines that aren't ASCII, in both cases if they have one.

    It reads only a file's start, and knows running text. So it takes a Windows-1251 file in capitals
    for KOI8-R, whose small letters have the same bytes.
    """
    if b"\0" in sample or b"\4" in sample or sample.startswith((codecs.BOM_LE, codecs.BOM_BE)):
        return sample
    lines = b"".join(line for line in sample.splitlines(True) if not line.isascii())
    capitals, small = (len(letters.findall(lines)) for letters in _CASES)
    is_of_one_case = min(capitals, small) < max(capitals, small) / 50 and _CYRILLIC.search(lines)
    return lines[:4000] + lines[:4000].translate(_OTHER_CASE) if is_of_one_case else lines


def _is_meant_as_utf8(text: str) -> bool:
    """Tell whether text is UTF-8, but for a few bad bytes.

    Those must be refused by their line. A detector would take the whole file for a code page.
    """
    invalid = len(_UNDECODED.findall(text))
    valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
    # UTF-16 would pass too: its Latin and Cyrillic letters have 0 or 4 in every second byte.
    return invalid <= valid and text.count("\0") + text.count("\4") <= len(text) / 100
