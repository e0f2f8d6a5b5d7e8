"""An output folder has one writer at a time, who replaces only what gramprobe wrote."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gramprobe.errors import UserError
from gramprobe.storage.atomic import write_json
from gramprobe.storage.cache import cached_folder, is_cached
from gramprobe.storage.formats import FORMATS, check_format, read_json
from gramprobe.storage.hashing import file_hash
from gramprobe.storage.migrations import written_before_claims

# Being hidden, it is no part of a corpus that lies in the same folder.
_CLAIMS = ".gramprobe.json"
_DYING_SECONDS = 2  # A killed run's helpers hold its lock a moment longer.
# What every analysis writes, and what its report adds.
TABLES = ("results.csv", "items.csv", "about", "seals.json")
PAGE = ("report.html", "figures", "tables", "methods.txt", "references.bib", "verdict.csv")


def require_own(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder in which one of these names is taken by something of the user's."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give --out a folder.")
    ours = _claimed(folder)
    for path in (folder / name for name in names if name not in ours):
        if path.is_symlink() or path.is_file() or (path.is_dir() and any(path.iterdir())):
            raise UserError(
                f"{path} exists, and gramprobe didn't write it. Move it, or give another --out."
            )


@contextmanager
def sole_writer(folder: Path, names: Iterable[str] = ()) -> Iterator[None]:
    """Hold the folder's lock within the block, which may write the files and folders so named."""
    require_own(folder, names := list(names))
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", timeout=_DYING_SECONDS)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"Another process is writing to {folder}. Wait, or stop it.") from None
    try:
        if not (ours := _claimed(folder)).issuperset(names):
            _record(folder, {*ours, *names})
        yield
    finally:
        _give_up_unused(folder)
        lock.release()


def require_own_file(file: Path) -> None:
    """Refuse an `--out` of one file that has anything in it but what gramprobe last put there."""
    if file.exists() and not file.is_file():
        raise UserError(f"{file} is not a file. Give --out the name of the file to write.")
    if file.exists() and file.stat().st_size and not is_cached("written", _mark(file)):
        raise UserError(
            f"{file} exists, and gramprobe didn't write it as it is. Move it, or give another --out."
        )


def claim_file(file: Path) -> None:
    """Note that gramprobe wrote this file. The note is in the cache, to leave the folder clean."""
    cached_folder("written", _mark(file), lambda folder: None)


def _mark(file: Path) -> list[str]:
    """Name a file by its place and its content."""
    return [str(file.resolve()), file_hash(file)]


def _give_up_unused(folder: Path) -> None:
    """Drop the claim to each name that was never written, since the user may come to use it."""
    with suppress(OSError):
        claimed = _claimed(folder)
        if (used := {name for name in claimed if (folder / name).exists()}) != claimed:
            _record(folder, used)


def _record(folder: Path, names: set[str]) -> None:
    """Write down which of the folder's names are ours."""
    write_json(folder / _CLAIMS, {"format": FORMATS["claims"], "names": sorted(names)})


def _claimed(folder: Path) -> set[str]:
    """Name what gramprobe has written in the folder."""
    if not (folder / _CLAIMS).is_file():
        return written_before_claims(folder)
    claims = read_json(folder / _CLAIMS)
    check_format("claims", claims["format"], folder / _CLAIMS)
    return set(claims["names"])
