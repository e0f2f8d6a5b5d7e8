"""`seals.json`: the hashes of a folder's finished files, which show up one cut short or altered."""

from collections.abc import Iterable
from pathlib import Path

from gramprobe.errors import UserError
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import FORMATS, check_format, read_json
from gramprobe.storage.hashing import file_hash

SEALS = "seals.json"


def seal(folder: Path, names: Iterable[str | Path]) -> None:
    """Record the hashes of these files, beside those recorded before. Hold the folder's lock.

    The names are relative to the folder.
    """
    hashes = {Path(name).as_posix(): file_hash(folder / name) for name in names}
    write_json(folder / SEALS, {"format": FORMATS["seals"], "files": _recorded(folder) | hashes})


def is_sealed(folder: Path, names: Iterable[str | Path]) -> bool:
    """Tell whether all these files are there, and as they were when they were sealed."""
    recorded = _recorded(folder)
    return all(
        (folder / name).is_file()
        and recorded.get(Path(name).as_posix()) == file_hash(folder / name)
        for name in names
    )


def altered(folder: Path, names: Iterable[str | Path]) -> list[Path]:
    """List those of the files that were sealed, and are now missing or different."""
    recorded = _recorded(folder)
    sealed = (name for name in names if Path(name).as_posix() in recorded)
    return [folder / name for name in sealed if not is_sealed(folder, [name])]


def _recorded(folder: Path) -> dict[str, str]:
    """Read the hashes by name. A missing or damaged record vouches for nothing."""
    try:
        recorded = read_json(folder / SEALS)
    except (FileNotFoundError, UserError):
        return {}
    if not (isinstance(recorded, dict) and isinstance(recorded.get("files"), dict)):
        return {}
    check_format("seals", recorded.get("format", 1), folder / SEALS)
    return dict(recorded["files"])
