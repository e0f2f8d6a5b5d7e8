"""A stored vector for each word of a treebank."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gramprobe.storage.formats import read_json


@dataclass(frozen=True)
class WordFeatures:
    """A file with a vector for each word of a treebank.

    `fingerprint` names where the vectors came from.
    """

    file: Path
    fingerprint: str

    @cached_property
    def vectors(self) -> np.ndarray:
        """The vectors as (words, width), mapped from the file."""
        return np.asarray(np.load(self.file, mmap_mode="r"))

    @property
    def notes(self) -> list[str]:
        """What was noted while the vectors were made."""
        return list(read_json(self.file.parent / "notes.json"))
