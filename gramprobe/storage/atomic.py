"""A file or a folder appears whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any


def _scratch_beside(path: Path) -> Path:
    """Name this process's hidden scratch path beside a path, making their folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{os.getpid()}.partial")


def _flush_to_disk(path: Path) -> None:
    """Wait until a file's content would survive a power cut."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block succeeds."""
    scratch = _scratch_beside(path)
    try:
        yield scratch
        _flush_to_disk(scratch)
        scratch.replace(path)
    except OSError as error:
        if error.errno and error.filename is None:  # A failed write doesn't say where.
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that replaces `path` once the block succeeds."""
    scratch = _scratch_beside(path)
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    try:
        yield scratch
        for file in scratch.rglob("*"):
            if file.is_file():
                _flush_to_disk(file)
        shutil.rmtree(path, ignore_errors=True)
        scratch.replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def remove_abandoned(folder: Path, name: str = "*") -> None:
    """Remove the scratch files of writers that were killed. Hold the lock that they held."""
    for scratch in folder.glob(f".{name}.*.partial"):
        shutil.rmtree(scratch) if scratch.is_dir() else scratch.unlink()


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file, whole or not at all."""
    with whole_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    """Write a JSON file, whole or not at all."""
    write_text(path, json.dumps(value, ensure_ascii=False, indent=2) + "\n")
