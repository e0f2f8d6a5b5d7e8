"""Check that a download is data, and not what a server or a proxy sent in its place."""

import lzma
import re
import zipfile
import zlib
from pathlib import Path

from gramprobe.text.files import TextFile

_START_BYTES = 4096
_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype|!--|\?xml|[a-z][a-z0-9]*[\s>])", re.IGNORECASE)
_ARCHIVE_ENDINGS = {".gz", ".tgz", ".xz", ".bz2", ".zip"}
_ARCHIVE_STARTS = (b"\x1f\x8b", b"\xfd7zXZ", b"BZh", b"PK\x03\x04")
_TABLE_DELIMITERS = {".tsv": b"\t", ".conllu": b"\t", ".csv": b","}


def why_not_data(file: Path, name: str, content_type: str) -> str | None:
    """Say what a reply is if it can't be the file called `name`, and otherwise return None."""
    with file.open("rb") as opened:
        start = opened.read(_START_BYTES)
    suffix = Path(name).suffix.lower()
    if not start.strip():
        return "an empty reply"
    if start.startswith(_ARCHIVE_STARTS):
        return None if _unpacks(file) else "a damaged archive"
    if _PAGE.match(start) or "html" in content_type:
        return "a web page, perhaps one that asks you to log in"
    if start.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer"
    is_message = re.match(rb'\s*\{\s*"', start) and not suffix.startswith(".json")
    is_one_line = b"\n" not in start.strip() and len(start) < _START_BYTES
    is_no_table = _TABLE_DELIMITERS.get(suffix, b"") not in start
    if is_message or is_one_line or is_no_table or suffix in _ARCHIVE_ENDINGS:
        return f"a reply that starts {start[:60].decode(errors='replace').strip()!r}"
    return None


def _unpacks(file: Path) -> bool:
    """Tell whether an archive reads to its end, which one that was cut short doesn't."""
    try:
        if zipfile.is_zipfile(file):
            return True
        with TextFile(file).open() as unpacked:
            if unpacked.read(2) == b"PK":  # A zip file that has lost its directory.
                return False
            while unpacked.read(1 << 20):
                pass
    except (EOFError, OSError, lzma.LZMAError, zlib.error):
        return False
    return True
