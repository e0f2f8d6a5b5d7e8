"""How many seeds a study has, and whether it has a sham arm."""

from dataclasses import dataclass

from gramprobe.api.study import StudyOrder
from gramprobe.storage.manifest import read_manifest


@dataclass(frozen=True)
class Extent:
    """A study's number of seeds, and whether each has a sham arm. Its manifest keeps both."""

    seeds: int
    sham: bool


_DEMO = Extent(seeds=1, sham=False)
_REAL = Extent(seeds=3, sham=True)


def extent_of(order: StudyOrder) -> Extent:
    """Give what the order asks for. What it leaves open stays as a stored study has it, so that
    repeating a command never trains more than it did the first time."""
    usual = _DEMO if order.is_demo else _REAL
    if (stored := read_manifest(order.out, "study")) is not None:
        # The first studies recorded neither, and had no sham arm.
        begun = max(len(list(order.out.glob("seed-*/good"))), 1)
        usual = Extent(stored.get("seeds", begun), stored.get("sham", False))
    return Extent(order.seeds or usual.seeds, usual.sham if order.sham is None else order.sham)
