"""What shipped recipes held in earlier releases, so that a stored run goes on as it began."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gramprobe.storage.formats import read_json
from gramprobe.storage.manifest import MANIFEST

# For each key of `model` that the laptop recipe has changed, its earlier value and today's.
_LAPTOP = {
    "sampled_softmax": (False, True),
    "bf16_products": (False, True),
    "momentum": (0.95, 0.9),
    "betas": ([0.9, 0.98], [0.8, 0.98]),
    "warmup": (0.033, 0.015),
}
# A run that records none of these began before the laptop recipe and the demo had them.
_NEWER_KEYS = {"sampled_softmax", "momentum"}


def earlier_laptop_keys(model: Mapping[str, Any], stored: Mapping[str, Any]) -> dict[str, Any]:
    """Give the keys that turn today's laptop recipe into the one that a stored run began with.

    `model` has the recipe's arguments of the model. One that the user has set is left alone.
    """
    begun = _model_of(stored)
    if begun.get("optimizer") != "muon" or begun.keys() & _NEWER_KEYS:
        return {}
    return {
        f"model.{key}": earlier
        for key, (earlier, today) in _LAPTOP.items()
        if model.get(key) == today and begun.get(key, earlier) == earlier
    }


def is_earlier_demo(study: Path) -> bool:
    """Tell whether a demo's folder was begun when the demo was the experiment `siblings`."""
    manifests = sorted(study.glob(f"seed-*/*/{MANIFEST}"))
    return bool(manifests) and not _model_of(read_json(manifests[0])).keys() & _NEWER_KEYS


def _model_of(manifest: Mapping[str, Any]) -> Mapping[str, Any]:
    """Give the model's settings in a run's manifest."""
    return (manifest.get("settings") or {}).get("model") or {}
