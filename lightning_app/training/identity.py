"""Which parts of a config decide a run's result."""

import json
from typing import Any

import yaml

from datamodules.pretraining.datamodule import PretrainingData
from gramprobe.storage.hashing import value_hash
from gramprobe.storage.manifest import LATER_DEFAULTS

# Paths are known by the hashes of their content; the rest changes the speed alone.
_INCIDENTAL_DATA = {"corpus", "treebank", "tokenizer", "model", "workers", "loader_workers"}
_INCIDENTAL_DATA |= {"tiny_model", "word2vec", "paradigms"}
_INCIDENTAL_MODEL = {"pretrained", "compiled"}
_DECISIVE_TRAINER = ("max_steps", "max_epochs", "precision")
_SETS_ARMS_APART = {"rule", "rate", "analyser", "twin", "sources", "layer", "agreement"}


def _decisive(part: str, settings: dict[str, Any], incidental: set[str]) -> dict[str, Any]:
    return {
        key: value
        for key, value in settings.items()
        if key not in incidental and (f"{part}.{key}", value) not in LATER_DEFAULTS.items()
    }


def run_settings(resolved_config: str, datamodule: Any = None) -> dict[str, Any]:
    config = yaml.safe_load(resolved_config)
    data = (config.get("data") or {}).get("init_args", {})
    if isinstance(datamodule, PretrainingData):  # What it took from its rule.
        data |= {"rate": datamodule.rate, "agreement": str(datamodule.target)}
    model = config["model"].get("init_args", {})
    return {
        "model": _decisive("model", model, _INCIDENTAL_MODEL),
        "data": _decisive("data", data, _INCIDENTAL_DATA),
        "trainer": {key: config["trainer"].get(key) for key in _DECISIVE_TRAINER},
    }


def run_identity(resolved_config: str, model: Any, data: Any) -> dict[str, Any]:
    """The settings, input hashes and seeds of a run, and whatever else its data reports."""
    identity = data.provenance() if hasattr(data, "provenance") else {}
    if hasattr(model, "provenance"):
        identity["inputs"] = identity.get("inputs", {}) | model.provenance()
    identity["settings"] = run_settings(resolved_config, data)
    seed = getattr(model, "seed", yaml.safe_load(resolved_config)["seed_everything"])
    identity["seeds"] = {"model": seed, **identity.get("seeds", {})}
    return dict(json.loads(json.dumps(identity)))  # As it will read back from the manifest.


def sibling_group(identity: dict[str, Any]) -> str:
    """A name that runs share when they differ only in their arm or their seed."""
    settings = identity["settings"]
    data = {key: v for key, v in settings["data"].items() if key not in _SETS_ARMS_APART}
    shared = [identity.get("inputs", {}).get("corpus"), {**settings, "data": data}]
    return f"siblings-{value_hash(shared)[:8]}"
