"""Token frequencies from a user's text, for the baseline of a model trained elsewhere."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gramprobe.errors import UserError
from gramprobe.text.decoding import read_lines
from gramprobe.text.files import find_files
from gramprobe.text.normalising import normalise

if TYPE_CHECKING:
    from gramprobe.models.language_model import LanguageModel

_LINES_AT_ONCE = 10_000


def read_texts(path: str | Path, encoding: str | None) -> list[str]:
    """Read the lines of a file, a folder or an archive, without the blank ones."""
    lines = (normalise(line) for file in find_files([path]) for line in read_lines(file, encoding))
    if texts := list(filter(None, lines)):
        return texts
    raise UserError(f"{path} is empty: it has no text to count tokens in.")


def token_counts(model: "LanguageModel", texts: Sequence[str]) -> list[int]:
    """Count each of the model's tokens in the texts."""
    counts = np.zeros(len(model.tokenizer), int)
    for start in range(0, len(texts), _LINES_AT_ONCE):
        tokenised = model.pieces(texts[start : start + _LINES_AT_ONCE])
        np.add.at(counts, [pieces.ids[at] for pieces in tokenised for at in pieces.within()], 1)
    return list(counts.tolist())
