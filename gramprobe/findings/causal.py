"""What ablation and erasure show: which interventions cost more than their random controls."""

import math
from collections.abc import Iterator

from gramprobe.findings.significance import is_significant
from gramprobe.results.files import Row
from gramprobe.results.query import Results
from gramprobe.stats.repeats import holm

LEVELS = {
    "sentence": "sentence",
    "word": "word",
    "lemma": "unseen lemma",
    "masked": "masked word",
}


def intervention_name(task: str) -> str:
    """Put a task such as `causal/erasure/masked` into words."""
    _, kind, site = task.split("/")
    return f"{kind}, {LEVELS[site]}"


def agreement_beyond_random(results: Results, model: str) -> list[Row]:
    """Give a model's changes in agreement beyond the controls, each with its `p_holm`.

    The correction is for every intervention in every model.
    """
    rows = results.select("agreement_beyond_random")
    corrected = zip(rows, holm([row["p"] for row in rows]), strict=True)
    return [{**row, "p_holm": p} for row, p in corrected if row["model"] == model]


def perplexity_beyond_random(results: Results, model: str, task: str) -> list[float]:
    """Give the share by which an intervention raises perplexity beyond its controls, and its bounds."""
    logs = results.last("log_pppl_beyond_random", model=model, task=task) or {}
    return [math.expm1(logs.get(key, math.nan)) for key in ("value", "low", "high")]


def causal_verdict(results: Results) -> Iterator[str]:
    """Say, for the first two models, which interventions harm agreement."""
    test = dict(results.details("category"))
    for model in results.distinct("model", "agreement", task="causal/intact")[:2]:
        intact = results.last("agreement", model=model, task="causal/intact") or {}
        harmful = [
            f"{intervention_name(row['task'])} ({row['value']:+.3f})"
            for row in agreement_beyond_random(results, model)
            if is_significant(row) and row["value"] < 0
        ]
        name = next(iter(test.values()), "agreement")
        if intact.get("low", 0) <= 0.5:
            yield f"In {model}, interventions say nothing: its {name} is not clear of chance."
        elif harmful:
            yield f"In {model}, these cost more {name} than their random controls: {'; '.join(harmful)}."
        else:
            yield f"In {model}, no intervention costs clearly more {name} than its random controls."
