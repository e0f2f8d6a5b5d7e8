"""Training, validation and test sets, from file names or else from the text."""

import re
from collections.abc import Sequence

SPLIT_NAMES = {"train": "tr", "dev": "va", "valid": "va", "validation": "va", "test": "te"}


def split_in_name(name: str) -> str | None:
    """Return the split (`tr`, `va` or `te`) that a file's name mentions last, if any."""
    named = [SPLIT_NAMES.get(part) for part in re.split("[^a-z]+", name.lower())]
    return next(filter(None, reversed(named)), None)


def complete_splits(given: Sequence[str | None], keys: Sequence[int]) -> list[str]:
    """Give every text a split, cutting one that the files lack from the training set.

    That split takes a tenth, chosen by each text's key.
    """
    named = set(given)
    # With no training file there is one pool, whatever its files are called.
    pooled = not named & {"tr", None}
    missing = [split for split in ("te", "va") if pooled or split not in named]
    tenths = [*missing, *["tr"] * 10]
    return [
        tenths[key % 10] if pooled or split in ("tr", None) else str(split)
        for split, key in zip(given, keys, strict=True)
    ]
