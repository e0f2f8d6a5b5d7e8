"""Random numbers as pure functions of their coordinates, with no state to save or to drift."""

import os

import numpy as np

_FEISTEL_ROUNDS = 6


def seed_or_global(seed: int | None) -> int:
    """Give the seed, or else the one that Lightning's `seed_everything` set, or else 0."""
    return int(os.environ.get("PL_GLOBAL_SEED", 0)) if seed is None else seed


def mix(*coordinates: np.ndarray | int) -> np.ndarray:
    """Hash coordinates into uniform 64-bit numbers, one for each broadcast element.

    This is SplitMix64's finaliser.
    """
    state: np.ndarray = np.zeros(1, np.uint64)
    for coordinate in coordinates:
        state = state + np.asarray(coordinate).astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> 27)) * np.uint64(0x94D049BB133111EB)
        state = state ^ (state >> 31)
    return state


def uniform(*coordinates: np.ndarray | int) -> np.ndarray:
    """Hash coordinates into uniform numbers from 0 to just under 1."""
    return (mix(*coordinates) >> 11) / float(1 << 53)


def shuffled(places: np.ndarray, size: int, keys: np.ndarray) -> np.ndarray:
    """Give the item at each place of the permutation of `range(size)` that its key picks.

    A Feistel network needs no table, so a corpus of any size shuffles in constant memory.
    """
    half = max((size - 1).bit_length() + 1, 2) // 2
    low_bits = (1 << half) - 1
    items = places.astype(np.uint64)
    pending = np.arange(len(items))
    while len(pending):
        left, right = items[pending] >> half, items[pending] & low_bits
        for round_number in range(_FEISTEL_ROUNDS):
            scrambled = mix(keys[pending] + (right << 3) + round_number)
            left, right = right, left ^ (scrambled & low_bits)
        items[pending] = (left << half) | right
        pending = pending[items[pending] >= size]
    return items.astype(np.int64)
