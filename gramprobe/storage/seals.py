"""`seals.json`: the hashes of a folder's finished files, which show up one cut short or altered."""

from collections.abc import Iterable
from pathlib import Path

from gramprobe.errors import UserError
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import read_json
from gramprobe.storage.hashing import file_hash

SEALS = "seals.json"


def seal(folder: Path, names: Iterable[str | Path]) -> None:
    """Record the hashes of these files, beside those recorded before. Hold the folder's lock.

    The names are relative to the folder.
    """
    hashes = {Path(name).as_posix(): file_hash(folder / name) for name in names}
    write_json(folder / SEALS, _recorded(folder) | hashes)


def is_sealed(folder: Path, names: Iterable[str | Path]) -> bool:
    """Tell whether all these files are there, and as they were when they were sealed."""
    recorded = _recorded(folder)
    return all(
        (folder / name).is_file()
        and recorded.get(Path(name).as_posix()) == file_hash(folder / name)
        for name in names
    )


def _recorded(folder: Path) -> dict[str, str]:
    """Read the hashes by name. A missing or damaged record vouches for nothing."""
    try:
        recorded = read_json(folder / SEALS)
    except (FileNotFoundError, UserError):
        return {}
    return recorded if isinstance(recorded, dict) else {}
