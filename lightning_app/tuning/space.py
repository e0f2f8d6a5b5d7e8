"""A search space: the keys to vary, and the metric to judge by."""

from dataclasses import dataclass
from typing import Any, Literal

from gramprobe.errors import UserError
from gramprobe.recipes import load_recipes

_DEFAULTS = {
    "RHProbe": "search/rh",
    "MaskedLanguageModel": "search/pretrain",
    "ProbeStack": "search/probe",
}


@dataclass(frozen=True)
class Space:
    metric: str
    direction: Literal["minimize", "maximize"]
    keys: dict[str, Any]

    def suggest(self, trial: Any) -> dict[str, Any]:
        values = {}
        for key, spec in self.keys.items():
            if isinstance(spec, list):
                values[key] = trial.suggest_categorical(key, spec)
            else:
                whole = isinstance(spec["low"], int) and isinstance(spec["high"], int)
                suggest = trial.suggest_int if whole else trial.suggest_float
                values[key] = suggest(key, spec["low"], spec["high"], log=spec.get("log", False))
        return values


def load_space(name: str | None, model: Any) -> Space:
    """A user's file, or the shipped space for this kind of model. A file may leave out what the
    shipped one says."""
    shipped = _DEFAULTS.get(type(model).__name__)
    given = {
        key: v
        for recipe in load_recipes([*filter(None, (shipped, name))])
        for key, v in recipe.items()
    }
    if given.keys() != {"metric", "direction", "keys"} or given["direction"] not in (
        "minimize",
        "maximize",
    ):
        raise UserError(
            f"{name or '--space FILE'}: a search space has a metric, a direction (minimize or maximize) "
            "and keys, and nothing else."
        )
    if str(given["metric"]).startswith("test"):
        raise UserError("Nothing is chosen on the test split. Search on a validation metric.")
    if not isinstance(given["keys"], dict) or not given["keys"]:
        raise UserError(f"{name}: `keys` should map each key of the recipe to its range.")
    for key, spec in given["keys"].items():
        if not _is_range(spec) and not (isinstance(spec, list) and spec):
            raise UserError(
                f"{name}: {key} should be a list of choices, or {{low: L, high: H}} with L ≤ H, and "
                "perhaps `log: true` with L above 0."
            )
    return Space(**given)


def _is_range(spec: Any) -> bool:
    if not isinstance(spec, dict) or not {"low", "high"} <= spec.keys() <= {"low", "high", "log"}:
        return False
    low, high = spec["low"], spec["high"]
    numbers = isinstance(low, int | float) and isinstance(high, int | float)
    return numbers and low <= high and (low > 0 or not spec.get("log"))
