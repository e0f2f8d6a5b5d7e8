"""Word-level probes and interventions as tables."""

from collections.abc import Iterator

from gramprobe.findings.causal import (
    LEVELS,
    agreement_beyond_random,
    intervention_name,
    perplexity_beyond_random,
)
from gramprobe.reporting.parts import Table, p_value
from gramprobe.results.numbers import number, with_interval
from gramprobe.results.query import Results


def causal_tables(results: Results) -> Iterator[Table]:
    """Yield the tables of a causal analysis, if the results hold one."""
    if results.select("level_accuracy"):
        yield from (_levels(results), _interventions(results))


def _levels(results: Results) -> Table:
    """Tabulate each model's probes at the four levels."""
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
    """Give the title of the levels' table, which names the category."""
    return f"{''.join(results.texts('category')[:1]) or 'The category'} in sentences, words and contexts"


def _interventions(results: Results) -> Table:
    """Tabulate agreement and perplexity under each intervention, beside its random controls."""
    rows = []
    for model in results.distinct("model", "agreement", task="causal/intact"):
        intact = {"model": model, "task": "causal/intact"}
        scores = (
            with_interval(results.last("agreement", **intact)),
            results.value("perplexity", **intact),
        )
        rows.append([model, "none", "", scores[0], "", "", "", number(float(scores[1]), 1), "", ""])
        for beyond in agreement_beyond_random(results, model):
            place = {"model": model, "task": beyond["task"]}
            lost = perplexity_beyond_random(results, **place)
            rows.append(
                [
                    model,
                    intervention_name(beyond["task"]),
                    number(results.value("size", **place)),
                    with_interval(results.last("agreement", **place)),
                    number(float(results.value("agreement_random", **place))),
                    with_interval(beyond),
                    p_value(beyond["p_holm"]),
                    *(
                        number(float(results.value(m, **place)), 1)
                        for m in ("perplexity", "perplexity_random")
                    ),
                    "{:+.0%} [{:+.0%}, {:+.0%}]".format(*lost),
                ]
            )
    all_masked = bool(results.select("level_accuracy", task="level/masked"))
    return Table(
        "interventions",
        "Ablation and erasure in the running model",
        "Ablation holds a probe's top neurons at their mean; erasure applies LEACE at every layer. "
        "The size is the neurons held, or the directions erased in a layer. The random controls "
        "have that size in each layer. Intervals are 95%, over sentences and random draws, and p "
        "is corrected for all rows.",
        [
            *("model", "intervention", "size", "agreement", "random", "beyond random", "p"),
            *("pseudo-" * all_masked + "perplexity", "random", "beyond random"),
        ],
        rows,
    )
