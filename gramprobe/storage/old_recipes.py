"""What shipped recipes held in earlier releases, so that a stored run goes on as it began."""

from collections.abc import Mapping
from typing import Any

# For each key of `model` that the laptop recipe has changed, its earlier value and today's.
_LAPTOP = {
    "sampled_softmax": (False, True),
    "tied": (True, False),
    "momentum": (0.95, 0.9),
    "betas": ([0.9, 0.98], [0.8, 0.98]),
    "warmup": (0.033, 0.015),
}
_NEWER_KEYS = {"sampled_softmax", "tied", "momentum"}


def earlier_laptop_keys(model: Mapping[str, Any], stored: Mapping[str, Any]) -> dict[str, Any]:
    """Give the keys that turn today's laptop recipe into the one that a stored run began with.

    `model` has the recipe's arguments of the model. One that the user has set is left alone.
    """
    begun = (stored.get("settings") or {}).get("model") or {}
    if begun.get("optimizer") != "muon" or begun.keys() & _NEWER_KEYS:
        return {}
    return {
        f"model.{key}": earlier
        for key, (earlier, today) in _LAPTOP.items()
        if model.get(key) == today and begun.get(key, earlier) == earlier
    }
