"""Derived data, kept under a hash of all that it depends on."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from datamodules.errors import announce
from datamodules.storage.atomic import whole_folder, write_json
from datamodules.storage.formats import FORMATS, read_json
from datamodules.storage.hashing import value_hash

_CONTENTS = "contents.json"


def cache_root() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gramprobe"
    return Path(os.environ.get("GRAMPROBE_CACHE") or default)


def cached_folder(kind: str, inputs: Any, build: Callable[[Path], None]) -> Path:
    """Return the folder that `build` fills for these inputs, building it at most once.

    Processes that ask at the same time wait for the first one.
    """
    folder = _place(kind, inputs)
    if _is_whole(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if _is_whole(folder):
            return folder
        if folder.exists():
            announce(f"The cache in {folder} is damaged; building it again.")
        for abandoned in folder.parent.glob(f".{folder.name}.*.partial"):
            shutil.rmtree(abandoned)
        with whole_folder(folder) as scratch:
            build(scratch)
            write_json(scratch / _CONTENTS, {"format": FORMATS["cache"], "sizes": _sizes(scratch)})
    return folder


def is_cached(kind: str, inputs: Any) -> bool:
    return _is_whole(_place(kind, inputs))


def _place(kind: str, inputs: Any) -> Path:
    return cache_root() / kind / value_hash([FORMATS["cache"], inputs])


def _sizes(folder: Path) -> dict[str, int]:
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.stat().st_size for file in files}


def _is_whole(folder: Path) -> bool:
    if not (folder / _CONTENTS).exists():
        return False
    return bool(read_json(folder / _CONTENTS)["sizes"].items() <= _sizes(folder).items())
