"""What RH Probe's results show: its positive control, and the margin over an untrained encoder."""

from collections.abc import Iterator

from gramprobe.results.numbers import with_interval
from gramprobe.results.query import Results

DECODER_NAMES = {"gru": "GRU decoder", "chart": "chart decoder"}
_PASSES_CONTROL = 0.95


def decoders(results: Results) -> list[str]:
    """List the decoders that have test scores."""
    return [
        name for name in DECODER_NAMES if results.select("integrity", task="test", decoder=name)
    ]


def rh_verdict(results: Results) -> Iterator[str]:
    """Say, for each decoder, whether it passes its control and gains from a trained encoder."""
    for decoder in decoders(results):
        name = DECODER_NAMES[decoder]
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
