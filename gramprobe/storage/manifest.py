"""A folder's `manifest.json`: what was run, on what, and whether it finished.

The same files can give other text once a fault in reading or spoiling them has been mended.
"""

import platform
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.messages import caution
from gramprobe.storage.formats import check_format, read_json
from gramprobe.storage.migrations import current_manifest
from gramprobe.storage.ownership import sole_writer  # noqa: F401

MANIFEST = "manifest.json"
_PACKAGES = ("gramprobe", "torch", "lightning", "transformers", "tokenizers", "datasets", "numpy")
_IDENTITY = ("settings", "inputs", "seeds")
# The settings that the first stored folders didn't record. They count wherever they are recorded.
FURTHER = "further"
# Settings newer than the first stored runs. At these values they are left out, as they were then.
LATER_DEFAULTS = {
    "model.architecture": "bert",
    "model.config": None,
    "model.optimizer": "adamw",
    "model.endings": 0,
    "model.quick_dropout": False,
    "model.sampled_softmax": False,
    "model.bf16_products": False,
    "model.momentum": 0.95,
    "data.agreement": "ADJ_Gender",
    "data.objective": "masked",
    "data.sham": False,
    "data.layout": "auto",
    "data.reading": 1,
    "data.language": None,
    "data.reserved": None,
}
# What a manifest holds only where it is used. Anything else that a folder lacks is newer than it.
_OPTIONAL = (
    *(f"settings.{key}" for key in LATER_DEFAULTS),
    *("inputs.pretrained", "inputs.rule", "inputs.paradigms", "inputs.interventions"),
)
_COUNTS = {
    "sentences": "sentences",
    "tokens": "tokens",
    "eligible": "eligible words",
    "changed": "changed words",
}


def package_versions() -> dict[str, str]:
    """Give the versions of Python and of the packages that bear on a result."""
    names = (*_PACKAGES, "pymorphy3", "razdel")
    return {"python": platform.python_version(), **{name: version(name) for name in names}}


def read_manifest(folder: Path, kind: str) -> dict[str, Any] | None:
    """Read the folder's manifest if it has one, and refuse one of another kind or a later format."""
    if not (folder / MANIFEST).exists():
        return None
    manifest: dict[str, Any] = read_json(folder / MANIFEST)
    if not isinstance(manifest, dict) or manifest.get("kind") != kind:
        raise UserError(
            f"{folder} already holds something other than a {kind}. Give another --out."
        )
    check_format(kind, manifest["format"], folder)
    return current_manifest(manifest, folder)


def require_same(folder: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Refuse to mix two experiments in one folder."""
    old, new = (dict(_flat({key: m.get(key) for key in _IDENTITY})) for m in (stored, wanted))
    further = {key.partition(f".{FURTHER}.")[0] + f".{FURTHER}." for key in old if _is_further(key)}
    keys = dict.fromkeys([*old, *(key for key in new if key.startswith((*_OPTIONAL, *further)))])
    changes = [_change(k, old.get(k), new.get(k)) for k in keys if old.get(k) != new.get(k)]
    if changes:
        raise UserError(
            f"{folder} holds a run with other inputs or settings:\n  " + "\n  ".join(changes) + "\n"
            "Repeat the earlier command to continue it, or give another --out (OUT= for make)."
        )
    require_same_text(folder, stored, wanted)


def _is_further(key: str) -> bool:
    """Tell whether a flat key lies among the `further` settings."""
    return f".{FURTHER}." in key


def _flat(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value of nested mappings with its dotted key."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _change(key: str, old: Any, new: Any) -> str:
    """Say how one setting or input differs."""
    if key == "inputs.interventions":
        return (
            "the arm's interventions give other text now: they, their files or their code have "
            "changed, or the code doesn't give the same text twice"
        )
    if key.startswith("inputs.") and isinstance(old, list) and isinstance(new, list):
        names = {name for name, _ in {*map(tuple, old)} ^ {*map(tuple, new)}}
        return f"{key}: changed, added or removed: {', '.join(sorted(names))}"
    name = key.replace(f".{FURTHER}.", ".").removeprefix("settings.")
    if isinstance(old, list) and isinstance(new, list) and name.endswith(("callbacks", "measures")):
        # Whole lists would hide the entry that differs.
        only = [[e for e in ours if e not in theirs] for ours, theirs in ((old, new), (new, old))]
        old, new = only if any(only) else (old, new)
    unset = "the default" if _is_further(key) else None
    return f"{name}: was {unset if old is None else old}, now {unset if new is None else new}"


def require_same_text(folder: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Refuse a run whose manifest describes other training text than its inputs give now."""
    old, new = _facts(stored), _facts(wanted)
    differing = [
        key
        for key in (*_COUNTS, "examples", "fingerprint")
        if key in old and key in new and old[key] != new[key]
    ]
    if differing:
        counts = [f"{old[k]:,} {_COUNTS[k]}, now {new[k]:,}" for k in differing if k in _COUNTS]
        raise UserError(
            f"{folder} holds a run on other text: this version of gramprobe reads or spoils the same "
            f"files differently ({'; '.join(counts) or 'some words differ'}). Finish the run with the "
            "version that began it, or give another --out (OUT= for make)."
        )
    if "changed" in old and "fingerprint" not in old and not stored.get("finished"):
        names = (name.lower() for name, _ in stored["inputs"]["corpus"])
        if any(name.endswith(".conllu") for name in names):
            caution(
                f"{folder} was begun before runs kept a hash of their text. Its counts are the same "
                "now, but some spoiled words may be spelled differently from here on."
            )


def _facts(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a manifest says of the training text and of its spoiling, if anything."""
    facts = manifest.get("corpus")
    return {**facts, **(facts.get("spoiling") or {})} if isinstance(facts, Mapping) else {}
