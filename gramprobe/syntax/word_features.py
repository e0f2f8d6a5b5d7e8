"""A stored vector for each word of a treebank."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gramprobe.storage.formats import read_json


@dataclass(frozen=True)
class WordFeatures:
    """`fingerprint` names where the vectors came from."""

    file: Path
    fingerprint: str

    @cached_property
    def vectors(self) -> np.ndarray:
        return np.asarray(np.load(self.file, mmap_mode="r"))

    @property
    def notes(self) -> list[str]:
        return list(read_json(self.file.parent / "notes.json"))
