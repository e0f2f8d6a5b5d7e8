"""Which split a file of trees belongs to."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from gramprobe.text.decoding import read_lines
from gramprobe.text.files import TextFile
from gramprobe.text.splitting import SPLIT_NAMES, split_in_name

UNUSED = "unused"
PENN_FILE = re.compile(r"wsj_(\d{4})\.", re.IGNORECASE)
# The first file number of each stretch.
_SECTIONS = {0: UNUSED, 200: "tr", 2200: "va", 2300: "te", 2400: UNUSED}
_SAMPLE = {0: "tr", 160: "va", 180: "te"}
_JOINED_SECTIONS = {"02-21": "tr", "2-21": "tr", "22": "va", "23": "te"}


def splits_of(files: Sequence[TextFile], listing: TextFile | None) -> list[str | None]:
    """Give each file its split, or None where nothing tells it.

    A `splits.md` as GUM has one decides first, then the Penn Treebank's sections, then the names.
    """
    if listing:
        listed = _listed(listing)
        return [listed.get(PurePath(file.name).stem, UNUSED) for file in files]
    numbers = [int(match[1]) for file in files if (match := PENN_FILE.match(file.name))]
    if len(numbers) == len(files) > 1:
        stretches = _SECTIONS if max(numbers) >= 200 else _SAMPLE
        return [stretches[max(first for first in stretches if first <= n)] for n in numbers]
    folders = [PurePath(str(file)).parent.name.lower() for file in files]
    splits = [
        split_in_name(f.name) or SPLIT_NAMES.get(d) for f, d in zip(files, folders, strict=True)
    ]
    joined = [_JOINED_SECTIONS.get(file.name.partition(".")[0]) for file in files]
    return joined if "tr" in joined else splits


def _listed(listing: TextFile) -> dict[str, str]:
    """Read from a `splits.md` the split of each document."""
    listed, split = {}, UNUSED
    for line in map(str.strip, read_lines(listing)):
        if line.startswith("#"):
            split = {"train": "tr", "dev": "va", "test": "te"}.get(line.strip("# "), UNUSED)
        elif line.startswith(("*", "-")):
            listed[line[1:].strip()] = split
    return listed
