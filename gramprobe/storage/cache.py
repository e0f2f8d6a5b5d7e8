"""Derived data, kept under a hash of all that it depends on."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from gramprobe.errors import UserError
from gramprobe.messages import caution
from gramprobe.storage.atomic import remove_abandoned, whole_file, whole_folder, write_json
from gramprobe.storage.formats import FORMATS, read_json
from gramprobe.storage.hashing import file_hash, value_hash

_CONTENTS = "contents.json"


def cache_root() -> Path:
    """Return the cache's folder: `GRAMPROBE_CACHE`, or else the user's own cache."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gramprobe"
    return Path(os.environ.get("GRAMPROBE_CACHE") or default)


def cached_folder(kind: str, inputs: Any, build: Callable[[Path], None]) -> Path:
    """Return the folder that `build` fills for these inputs, building it at most once.

    Processes that ask at the same time wait for the first one.
    """
    folder = cache_place(kind, inputs)
    if _is_whole(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if _is_whole(folder):
            return folder
        if folder.exists():
            caution(f"The cache in {folder} is damaged; building it again.")
        remove_abandoned(folder.parent, folder.name)
        with whole_folder(folder) as scratch:
            build(scratch)
            sizes = _sizes(scratch)
            seals = {name: [_modified(scratch / name), file_hash(scratch / name)] for name in sizes}
            write_json(
                scratch / _CONTENTS, {"format": FORMATS["cache"], "sizes": sizes, "seals": seals}
            )
    return folder


def is_cached(kind: str, inputs: Any) -> bool:
    """Tell whether the folder for these inputs has been built, and is undamaged."""
    return _is_whole(cache_place(kind, inputs))


def cache_place(kind: str, inputs: Any) -> Path:
    """Return where the folder for these inputs lies, whether it exists or not."""
    return cache_root() / kind / value_hash([FORMATS["cache"], inputs])


def read_array(file: Path) -> np.ndarray | None:
    """Read a cached array, or return None if it is missing or damaged."""
    try:
        return np.asarray(np.load(file))
    except (FileNotFoundError, ValueError, EOFError):
        return None


def mapped_array(file: Path, shape: tuple[int, ...]) -> np.ndarray:
    """Make a float32 file and map it into memory.

    Its space is taken at once, since a map that meets a full disk just crashes.
    """
    array = np.lib.format.open_memmap(file, "w+", "f4", shape)
    if hasattr(os, "posix_fallocate"):
        with file.open("rb+") as opened:
            os.posix_fallocate(opened.fileno(), 0, file.stat().st_size)
    return array


def write_array(file: Path, array: np.ndarray) -> None:
    """Write an array's file, whole or not at all."""
    with whole_file(file) as scratch, scratch.open("wb") as opened:
        np.save(opened, array)


def _sizes(folder: Path) -> dict[str, int]:
    """Give the size of each file below a folder, by its relative path."""
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.stat().st_size for file in files}


def _is_whole(folder: Path) -> bool:
    """Tell whether a folder's files are as they were sealed.

    A file is hashed again only if it has been touched since.
    """
    try:
        contents = read_json(folder / _CONTENTS)
        return contents["sizes"].items() <= _sizes(folder).items() and all(
            modified == _modified(folder / name) or digest == file_hash(folder / name)
            for name, (modified, digest) in contents.get("seals", {}).items()
        )
    except (FileNotFoundError, UserError):
        return False


def _modified(file: Path) -> int:
    """Return when a file was last written, in nanoseconds."""
    return file.stat().st_mtime_ns
