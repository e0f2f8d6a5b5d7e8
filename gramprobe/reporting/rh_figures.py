"""RH Probe's results as figures."""

from collections.abc import Iterator
from typing import Any

from gramprobe.findings.rh import DECODER_NAMES, decoders
from gramprobe.reporting.colours import GREY, OTHER_COLOURS
from gramprobe.reporting.drawing import add_legend, baseline, curve, dots, panels
from gramprobe.reporting.parts import Figure
from gramprobe.reporting.rh_tables import MEASURE_NAMES
from gramprobe.results.query import Results

_SHOWN = ("bracket_f1", "unlabelled_em")


def rh_figures(results: Results) -> Iterator[Figure]:
    """Yield each decoder's figures."""
    for decoder, colour in zip(decoders(results), OTHER_COLOURS, strict=False):
        yield _ablations(results, decoder, colour)
        if results.select("integrity", task="layers", decoder=decoder):
            yield _layers(results, decoder, colour)


def _baselines(results: Results, axes: Any, measure: str, decoder: str) -> None:
    """Draw the scores of right-branching trees and of the untrained encoder as lines."""
    test = {"task": "test", "decoder": decoder}
    baseline(axes, results.value(measure, model="right-branching", **test), "right-branching")
    if (blank := results.value(measure, model="untrained", **test)) is not None:
        axes.axhline(blank, color=GREY, linestyle=":", label="untrained encoder")


def _ablations(results: Results, decoder: str, colour: str) -> Figure:
    """Draw a decoder's scores from each combination of sources."""
    test = {"task": "test", "decoder": decoder}
    models = results.distinct("model", "levenshtein", **test)
    figure, axes = panels(2, height=2.3, most_columns=1, sharex=True)
    figure.set_figwidth(8)
    for measure, panel in zip(_SHOWN, axes, strict=True):
        dots(
            panel,
            [results.last(measure, model=m, **test) for m in models],
            0,
            None,
            color=colour,
            marker="o",
        )
        _baselines(results, panel, measure, decoder)
        panel.set_ylabel(MEASURE_NAMES[measure])
    axes[-1].set_xticks(range(len(models)), models, rotation=40, ha="right")
    add_legend(figure)
    caption = (
        "Unlabelled scores from each combination of sources, with 95% intervals over test sentences. "
        "The lines are the baselines: the same probe on an untrained encoder, and right-branching trees."
    )
    return Figure(
        f"{decoder}_ablations", f"Trees from each source: {DECODER_NAMES[decoder]}", caption, figure
    )


def _layers(results: Results, decoder: str, colour: str) -> Figure:
    """Draw a decoder's scores from each layer of the encoder."""
    figure, axes = panels(2, height=2.8)
    for measure, panel in zip(_SHOWN, axes, strict=True):
        curve(
            panel,
            results.select(measure, task="layers", decoder=decoder),
            "layer",
            "bert",
            color=colour,
            marker="o",
        )
        _baselines(results, panel, measure, decoder)
        panel.set(xlabel="layer", ylabel=MEASURE_NAMES[measure])
    add_legend(figure)
    caption = (
        "A probe on one layer at a time; layer 0 is the embeddings. Bands are 95% intervals over test "
        "sentences, and the baselines are those of the figure above."
    )
    return Figure(
        f"{decoder}_layers", f"Trees from each layer: {DECODER_NAMES[decoder]}", caption, figure
    )
