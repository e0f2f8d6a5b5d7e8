"""Word-level probes and interventions as tables, and in a few sentences."""

import math
from collections.abc import Iterator

from gramprobe.reporting.parts import Table, p_value
from gramprobe.results.files import Row
from gramprobe.results.numbers import number, with_interval
from gramprobe.results.query import Results
from gramprobe.stats.repeats import ALPHA, holm

LEVELS = {
    "sentence": "sentence",
    "word": "word",
    "lemma": "unseen lemma",
    "masked": "masked word",
}


def intervention_name(task: str) -> str:
    _, kind, site = task.split("/")
    return f"{kind}, {LEVELS[site]}"


def causal_tables(results: Results) -> Iterator[Table]:
    if results.select("level_accuracy"):
        yield from (_levels(results), _interventions(results))


def _levels(results: Results) -> Table:
    rows = []
    for row in results.select("level_accuracy"):
        place = {"task": row["task"], "model": row["model"]}
        plain = [number(results.value(m, **place)) for m in ("level_majority", "level_control")]
        paired = [
            with_interval(results.last(m, **place))
            for m in ("level_selectivity", "level_difference")
        ]
        level, code = LEVELS[row["task"].partition("/")[2]], results.last("compression", **place)
        rows.append(
            [level, row["model"], with_interval(row), *plain, *paired, with_interval(code, 2)]
        )
    first = rows[0][1]
    return Table(
        "probe_levels",
        _title(results),
        "Behind a mask, only the context can supply the value. The control task gives each word type a "
        "random label, and shuffles the sentences' labels. Compression is the online code of the class "
        "frequencies over that of the probe: 1 is no information. Intervals are 95%, over test "
        "sentences and probe seeds; compression's is over the coded labels.",
        [
            "level",
            "model",
            "accuracy",
            "majority",
            "control",
            "selectivity",
            f"minus {first}",
            "compression",
        ],
        rows,
    )


def _title(results: Results) -> str:
    return f"{''.join(results.texts('category')[:1]) or 'The category'} in sentences, words and contexts"


def _corrected(results: Results) -> list[tuple[Row, float]]:
    rows = results.select("agreement_beyond_random")
    return list(zip(rows, holm([row["p"] for row in rows]), strict=True))


def _interventions(results: Results) -> Table:
    rows = []
    for model in results.distinct("model", "agreement", task="causal/intact"):
        intact = {"model": model, "task": "causal/intact"}
        scores = (
            with_interval(results.last("agreement", **intact)),
            results.value("perplexity", **intact),
        )
        rows.append([model, "none", "", scores[0], "", "", "", number(float(scores[1]), 1), "", ""])
        for beyond, p in (found for found in _corrected(results) if found[0]["model"] == model):
            place = {"model": model, "task": beyond["task"]}
            lost = results.last("log_pppl_beyond_random", **place) or {}
            rows.append(
                [
                    model,
                    intervention_name(beyond["task"]),
                    number(results.value("size", **place)),
                    with_interval(results.last("agreement", **place)),
                    number(float(results.value("agreement_random", **place))),
                    with_interval(beyond),
                    p_value(p),
                    *(
                        number(float(results.value(m, **place)), 1)
                        for m in ("perplexity", "perplexity_random")
                    ),
                    "{:+.0%} [{:+.0%}, {:+.0%}]".format(
                        *(math.expm1(lost.get(key, math.nan)) for key in ("value", "low", "high"))
                    ),
                ]
            )
    return Table(
        "interventions",
        "Ablation and erasure in the running model",
        "Ablation holds a probe's top neurons at their mean; erasure applies LEACE at every layer. "
        "The size is the neurons held, or the directions erased in a layer. The random controls "
        "have that size in each layer. Intervals are 95%, over sentences and random draws, and p "
        "is corrected for all rows.",
        [
            *("model", "intervention", "size", "agreement", "random", "beyond random", "p"),
            *("pseudo-perplexity", "random", "beyond random"),
        ],
        rows,
    )


def causal_verdict(results: Results) -> Iterator[str]:
    test = dict(results.details("category"))
    for model in results.distinct("model", "agreement", task="causal/intact")[:2]:
        intact = results.last("agreement", model=model, task="causal/intact") or {}
        harmful = [
            f"{intervention_name(row['task'])} ({row['value']:+.3f})"
            for row, p in _corrected(results)
            if row["model"] == model and p < ALPHA and row["value"] < 0
        ]
        name = next(iter(test.values()), "agreement")
        if intact.get("low", 0) <= 0.5:
            yield f"In {model}, interventions say nothing: its {name} is not clear of chance."
        elif harmful:
            yield f"In {model}, these cost more {name} than their random controls: {'; '.join(harmful)}."
        else:
            yield f"In {model}, no intervention costs clearly more {name} than its random controls."
