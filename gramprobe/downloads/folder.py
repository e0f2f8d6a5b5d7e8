"""The folder of public data: `GRAMPROBE_DATA`, or else `data`."""

import os
from pathlib import Path


def data_folder() -> Path:
    return Path(os.environ.get("GRAMPROBE_DATA") or "data").expanduser()


def installed(name: str, folder: Path | None = None) -> bool:
    """A data set's folder appears whole, so any file in it means that it is there."""
    return any(((folder or data_folder()) / name).glob("[!.]*"))
