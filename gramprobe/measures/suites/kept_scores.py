"""Scores kept on disk paradigm by paradigm, so that an interrupted evaluation continues."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gramprobe.measures.suites.paradigms import Paradigm
from gramprobe.measures.suites.scoring import Runner, Work
from gramprobe.models.language_model import LanguageModel
from gramprobe.storage.cache import read_array, write_array
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.hashing import value_hash


class KeptScores:
    """A folder of one model's scores, each file named by a hash of all that it depends on."""

    def __init__(self, folder: Path, model: LanguageModel, within_word: bool) -> None:
        self._folder = folder
        self._scorer = [FORMATS["cache"], model.fingerprint(), _head_hash(model), within_word]

    def runner(self, paradigm: Paradigm) -> Runner:
        """Give a runner that scores a paradigm only if its scores aren't in the folder."""
        inputs = [self._scorer, repr(paradigm.predictions), [i.spelling for i in paradigm.items]]
        file = self._folder / f"{value_hash(inputs)}.npy"

        def run(work: Work, items: Sequence[Any]) -> list[Any]:
            """Read the scores, or compute and keep them."""
            if (scores := read_array(file)) is None:
                write_array(file, scores := np.array(work(items)))
            return list(scores.tolist())

        return run


def _head_hash(model: LanguageModel) -> str:
    """Hash the weights above the last layer, which a model's fingerprint leaves out."""
    below, digest = set(map(id, model.network.base_model.parameters())), hashlib.sha256()
    for weight in model.network.parameters():
        if id(weight) not in below:
            digest.update(weight.detach().cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
