"""A run continues only on the text that it began on.

The same files can give other text once a fault in reading or spoiling them has been mended.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.messages import caution

_COUNTS = {
    "sentences": "sentences",
    "tokens": "tokens",
    "eligible": "eligible words",
    "changed": "changed words",
}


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
