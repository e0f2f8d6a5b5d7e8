"""Neuron sets by weight mass, from a probe's (classes, neurons) weights."""

import numpy as np


def entry_mass(weights: np.ndarray, rising: bool = False) -> np.ndarray:
    """For each neuron, the least share of some class's mass that is taken before it is."""
    size = np.abs(weights).astype(np.float64)
    order = np.argsort(size if rising else -size, axis=1, kind="stable")
    ordered = np.take_along_axis(size, order, 1)
    before = (np.cumsum(ordered, 1) - ordered) / ordered.sum(1, keepdims=True)
    shares = np.empty_like(before)
    np.put_along_axis(shares, order, before, 1)
    return np.asarray(shares.min(0))


def top_neurons(weights: np.ndarray, mass: float) -> np.ndarray:
    """For each class, the fewest neurons by falling |w| that hold `mass`; then their union."""
    return np.flatnonzero(entry_mass(weights) < mass)


def bottom_neurons(weights: np.ndarray, mass: float) -> np.ndarray:
    """The same by rising |w|. Small weights hold little mass, so this is most of the model."""
    return np.flatnonzero(entry_mass(weights, rising=True) < mass)


def ranking(weights: np.ndarray) -> np.ndarray:
    """All neurons, in the order in which they join the top set as its mass grows."""
    return np.lexsort((-np.abs(weights).max(0), entry_mass(weights)))


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    """The share of the first set that is in the second; by chance, the second's share of all."""
    return len(np.intersect1d(first, second, assume_unique=True)) / len(first)
