"""The folder of public data: `GRAMPROBE_DATA`, or else `data`."""

import os
from pathlib import Path


def data_folder() -> Path:
    """Return the folder of public data."""
    return Path(os.environ.get("GRAMPROBE_DATA") or "data").expanduser()


def installed(name: str, folder: Path | None = None) -> bool:
    """Tell whether a data set is there. Its folder appears whole, so any file in it will do."""
    return any(((folder or data_folder()) / name).glob("[!.]*"))
