"""From a publisher's archive to a data set's files. No member's name is used as a path."""

import io
import lzma
import re
import tarfile
from collections import defaultdict
from pathlib import Path

from gramprobe.errors import UserError
from gramprobe.text.decoding import read_lines
from gramprobe.text.files import TextFile


def _members(archive: Path, pattern: str) -> list[tuple[re.Match[str], bytes]]:
    found = []
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and (match := re.fullmatch(pattern, member.name)):
                    found.append((match, tar.extractfile(member).read()))  # type: ignore[union-attr]
    except (tarfile.TarError, EOFError, lzma.LZMAError) as error:
        archive.unlink()
        raise UserError(f"{archive.name} arrived damaged ({error}). Fetch it again.") from None
    if not found:
        raise UserError(f"{archive.name} lacks the expected files: its publisher has changed it.")
    return sorted(found, key=lambda item: item[0].string)


def _write_joined(texts: list[bytes], target: Path) -> None:
    """Each text is decoded by itself, since one collection can mix encodings."""
    scratch = target.with_name("part.txt")
    with lzma.open(target, "wt", encoding="utf-8", newline="") as joined:
        for text in texts:
            scratch.write_bytes(text)
            joined.writelines(f"{line}\n" for line in read_lines(TextFile(scratch)))
    scratch.unlink()


def join_by_author(archive: Path, folder: Path) -> None:
    works = defaultdict(list)
    for match, text in _members(archive, r"[^/]+/(?:prose|publicism)/(\w+)/.+\.txt"):
        works[match[1]].append(text)
    for author, texts in works.items():
        _write_joined(texts, folder / f"{author}.txt.xz")


def dialogue_text(archive: Path, folder: Path) -> None:
    largest = max((text for _, text in _members(archive, ".+")), key=len)
    _write_joined([largest], folder / "movie-dialogues.txt.xz")


def constituency_trees(archive: Path, folder: Path) -> None:
    with tarfile.open(folder / "gum-const.tar.xz", "w:xz") as tar:
        for match, content in _members(archive, r"[^/]+/(const/\w+\.ptb|splits\.md|LICENSE\.\w+)"):
            entry = tarfile.TarInfo(match[1])
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
