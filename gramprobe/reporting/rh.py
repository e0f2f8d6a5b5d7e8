"""RH Probe's sentences, tables and figures."""

from collections.abc import Iterator
from typing import Any

from gramprobe.reporting.drawing import (
    GREY,
    OTHER_COLOURS,
    add_legend,
    baseline,
    curve,
    panels,
    points,
)
from gramprobe.reporting.parts import Figure, Table, with_interval
from gramprobe.storage.query import Results

_DECODER_NAMES = {"gru": "GRU decoder", "chart": "chart decoder"}
_PASSES_CONTROL = 0.95
_MEASURE_NAMES = {
    "integrity": "tree integrity",
    "unlabelled_em": "unlabelled EM",
    "labelled_em": "labelled EM",
    "bracket_f1": "bracket F1",
    "levenshtein": "Levenshtein",
}
# A table's name, title, caption, first headings and rows.
_Parts = tuple[str, str, str, list[str], list[list[str]]]
_INTERVALS = "Intervals are 95%, over test sentences, for one seed."
_SHOWN = ("bracket_f1", "unlabelled_em")


def _decoders(results: Results) -> list[str]:
    """List the decoders that have test scores."""
    return [
        name for name in _DECODER_NAMES if results.select("integrity", task="test", decoder=name)
    ]


def rh_verdict(results: Results) -> Iterator[str]:
    """Say, for each decoder, whether it passes its control and gains from a trained encoder."""
    for decoder in _decoders(results):
        name = _DECODER_NAMES[decoder]
        if control := results.last("unlabelled_em", model="rh", task="test", decoder=decoder):
            share = f"{control['value']:.1%}"
            found = (
                f"From RH distances, which determine them, the {name} recovers {share} of the trees"
            )
            if control["value"] >= _PASSES_CONTROL:
                yield f"{found}: it passes its positive control."
            else:
                yield f"{found}. It fails its positive control, so its low scores prove no lack."
        pair = {"task": "margin", "model": "bert", "other": "untrained", "decoder": decoder}
        if (margin := results.last("bracket_f1", **pair)) and "low" in margin:
            is_clear = margin["low"] > 0 or margin["high"] < 0
            yield (
                f"With the {name}, the trained encoder's bracket F1 minus an untrained one's is "
                f"{with_interval(margin)}, which is {'' if is_clear else 'not '}clear of zero."
            )


def rh_tables(results: Results) -> Iterator[Table]:
    """Yield each decoder's tables, but for those with no rows."""
    for decoder in _decoders(results):
        own = Results([row for row in results.rows if row.get("decoder") == decoder])
        for name, title, caption, header, rows in (
            _ablations(own),
            _margins(own),
            _attacks(own),
            _importance(own),
        ):
            if rows:
                header = [*header, *_MEASURE_NAMES.values()]
                yield Table(
                    f"{decoder}_{name}",
                    f"{title}: {_DECODER_NAMES[decoder]}",
                    caption,
                    header,
                    rows,
                )


def _cells(results: Results, suffix: str = "", **columns: Any) -> list[str]:
    """Give a cell for each measure, from the rows that match the columns."""
    return [with_interval(results.last(measure + suffix, **columns)) for measure in _MEASURE_NAMES]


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
    return "table4_ablations", "Ablations", caption, ["sources"], rows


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
            for m in _MEASURE_NAMES
        ]
        rows.append([model, "none (score)", *whole])
        for task in results.distinct("task", "integrity_drop", model=model):
            _, kind, source = task.split("/")
            rows.append(
                [model, f"{source}, {kind}", *_cells(results, "_drop", model=model, task=task)]
            )
    caption = (
        "The unattacked score, and then its drop when one source is replaced at test time, on the epoch "
        "with the best validation integrity. Noise is Uniform[0, 1), which is off-scale for "
        f"embeddings; a permutation among the words keeps the scale. {_INTERVALS}"
    )
    return "table5_attacks", "Attacks", caption, ["sources", "attack"], rows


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
    title = "Importance of the embedding"
    return "table6_importance", title, caption, ["sources", "attack"], rows


def rh_figures(results: Results) -> Iterator[Figure]:
    """Yield each decoder's figures."""
    for decoder, colour in zip(_decoders(results), OTHER_COLOURS, strict=False):
        yield _ablations_figure(results, decoder, colour)
        if results.select("integrity", task="layers", decoder=decoder):
            yield _layers_figure(results, decoder, colour)


def _baselines(results: Results, axes: Any, measure: str, decoder: str) -> None:
    """Draw the scores of right-branching trees and of the untrained encoder as lines."""
    test = {"task": "test", "decoder": decoder}
    baseline(axes, results.value(measure, model="right-branching", **test), "right-branching")
    if (blank := results.value(measure, model="untrained", **test)) is not None:
        axes.axhline(blank, color=GREY, linestyle=":", label="untrained encoder")


def _ablations_figure(results: Results, decoder: str, colour: str) -> Figure:
    """Draw a decoder's scores from each combination of sources."""
    test = {"task": "test", "decoder": decoder}
    models = results.distinct("model", "levenshtein", **test)
    figure, axes = panels(2, height=2.3, most_columns=1, wide=True, sharex=True)
    for measure, panel in zip(_SHOWN, axes, strict=True):
        rows = [results.last(measure, model=model, **test) for model in models]
        points(panel, rows, range(len(models)), color=colour, marker="o")
        panel.grid(axis="x", visible=False)
        _baselines(results, panel, measure, decoder)
        panel.set_ylabel(_MEASURE_NAMES[measure])
    axes[-1].set_xticks(range(len(models)), models, rotation=40, ha="right")
    add_legend(figure)
    caption = (
        "Unlabelled scores from each combination of sources, with 95% intervals over test sentences. "
        "The lines are the baselines: the same probe on an untrained encoder, and right-branching trees."
    )
    return Figure(
        f"{decoder}_ablations",
        f"Trees from each source: {_DECODER_NAMES[decoder]}",
        caption,
        figure,
    )


def _layers_figure(results: Results, decoder: str, colour: str) -> Figure:
    """Draw a decoder's scores from each layer of the encoder."""
    figure, axes = panels(2, height=2.8)
    for measure, panel in zip(_SHOWN, axes, strict=True):
        rows = results.select(measure, task="layers", decoder=decoder)
        curve(panel, rows, "layer", "bert", color=colour, marker="o")
        _baselines(results, panel, measure, decoder)
        panel.set(xlabel="layer", ylabel=_MEASURE_NAMES[measure])
    add_legend(figure)
    caption = (
        "A probe on one layer at a time; layer 0 is the embeddings. Bands are 95% intervals over test "
        "sentences, and the baselines are those of the figure above."
    )
    return Figure(
        f"{decoder}_layers", f"Trees from each layer: {_DECODER_NAMES[decoder]}", caption, figure
    )
