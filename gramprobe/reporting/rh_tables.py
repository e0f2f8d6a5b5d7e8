"""RH Probe's results as tables, for the report and the terminal alike."""

from collections.abc import Iterator
from typing import Any

from gramprobe.findings.rh import DECODER_NAMES, decoders
from gramprobe.reporting.parts import Table
from gramprobe.results.numbers import with_interval
from gramprobe.results.query import Results

MEASURE_NAMES = {
    "integrity": "tree integrity",
    "unlabelled_em": "unlabelled EM",
    "labelled_em": "labelled EM",
    "bracket_f1": "bracket F1",
    "levenshtein": "Levenshtein",
}
_INTERVALS = "Intervals are 95%, over test sentences, for one seed."


def rh_tables(results: Results) -> Iterator[Table]:
    """Yield each decoder's tables, but for those with no rows."""
    for decoder in decoders(results):
        own = Results([row for row in results.rows if row.get("decoder") == decoder])
        for name, title, caption, header, rows in (
            _ablations(own),
            _margins(own),
            _attacks(own),
            _importance(own),
        ):
            if rows:
                header = [*header, *MEASURE_NAMES.values()]
                yield Table(
                    f"{decoder}_{name}", f"{title}: {DECODER_NAMES[decoder]}", caption, header, rows
                )


_Parts = tuple[str, str, str, list[str], list[list[str]]]


def _cells(results: Results, suffix: str = "", **columns: Any) -> list[str]:
    """Give a cell for each measure, from the rows that match the columns."""
    return [with_interval(results.last(measure + suffix, **columns)) for measure in MEASURE_NAMES]


def _ablations(results: Results) -> _Parts:
    """Lay out the scores from each combination of sources, and from each layer."""
    models = results.distinct("model", "integrity", task="test")
    rows = [[model, *_cells(results, model=model, task="test")] for model in models]
    for layer in sorted(results.distinct("layer", "integrity", task="layers")):
        rows.append([f"bert, layer {layer}", *_cells(results, task="layers", layer=layer)])
    caption = (
        "Test scores, each at its own best validation epoch. Lower is better for Levenshtein. RH alone "
        "determines the unlabelled tree, so its exact match is the probe's positive control; untrained "
        f"and right-branching are the baselines. {_INTERVALS}"
    )
    return "table4_ablations", "Ablations (the paper's Table 4)", caption, ["sources"], rows


def _margins(results: Results) -> _Parts:
    """Lay out the paired differences between combinations of sources."""
    pairs = [(row["model"], row["other"]) for row in results.select("integrity", task="margin")]
    rows = [[f"{a} − {b}", *_cells(results, task="margin", model=a, other=b)] for a, b in pairs]
    caption = f"Paired differences between rows of the table above. {_INTERVALS}"
    return "margins", "What a source adds", caption, ["difference"], rows


def _attacks(results: Results) -> _Parts:
    """Lay out each probe's score, and its drop under each attack."""
    attacked = results.distinct("model", "integrity_drop")
    # The paper attacks the probes with all three sources; results.csv has the others too.
    shown = [model for model in attacked if model.count("+") == 2] or attacked
    rows = []
    for model in shown:
        whole = [
            with_interval(results.last(m, model=model, task="test/unattacked"))
            for m in MEASURE_NAMES
        ]
        rows.append([model, "none (score)", *whole])
        for task in results.distinct("task", "integrity_drop", model=model):
            _, kind, source = task.split("/")
            rows.append(
                [model, f"{source}, {kind}", *_cells(results, "_drop", model=model, task=task)]
            )
    caption = (
        "The unattacked score, and then its drop when one source is replaced at test time, on the epoch "
        "with the best validation integrity. Noise is the paper's Uniform[0, 1), which is off-scale for "
        f"embeddings; a permutation among the words keeps the scale. {_INTERVALS}"
    )
    return "table5_attacks", "Attacks (the paper's Table 5)", caption, ["sources", "attack"], rows


def _importance(results: Results) -> _Parts:
    """Lay out the importance of the embedding under each kind of attack."""
    rows = [
        [
            row["model"],
            row["task"].split("/")[1],
            *_cells(results, "_importance", model=row["model"], task=row["task"]),
        ]
        for row in results.select("integrity_importance")
    ]
    caption = (
        "(S_embed − S_rh) / (S_pos − S_rh), from the scores under each attack. It is undefined where "
        "the attacks on POS and RH score alike, and erratic near there."
    )
    title = "Importance of the embedding (the paper's Table 6)"
    return "table6_importance", title, caption, ["sources", "attack"], rows
