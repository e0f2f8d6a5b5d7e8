"""Neuron sets by weight mass, from a probe's (classes, neurons) weights."""

import numpy as np


def entry_mass(weights: np.ndarray, rising: bool = False) -> np.ndarray:
    """Give each neuron's least share of some class's mass that is taken before it is."""
    size = np.abs(weights).astype(np.float64)
    order = np.argsort(size if rising else -size, axis=1, kind="stable")
    ordered = np.take_along_axis(size, order, 1)
    before = (np.cumsum(ordered, 1) - ordered) / ordered.sum(1, keepdims=True)
    shares = np.empty_like(before)
    np.put_along_axis(shares, order, before, 1)
    return np.asarray(shares.min(0))


def top_neurons(weights: np.ndarray, mass: float) -> np.ndarray:
    """Give the union, over classes, of the fewest neurons by falling |w| that hold `mass`."""
    return np.flatnonzero(entry_mass(weights) < mass)


def bottom_neurons(weights: np.ndarray, mass: float) -> np.ndarray:
    """Give the union, over classes, of the fewest neurons by rising |w| that hold `mass`.

    Small weights hold little mass, so this is most of the model.
    """
    return np.flatnonzero(entry_mass(weights, rising=True) < mass)


def ranking(weights: np.ndarray) -> np.ndarray:
    """List all neurons in the order in which they join the top set as its mass grows."""
    return np.lexsort((-np.abs(weights).max(0), entry_mass(weights)))


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Give the share of the first set that is in the second.

    By chance, that is the second set's share of all neurons.
    """
    return len(np.intersect1d(first, second, assume_unique=True)) / len(first)
