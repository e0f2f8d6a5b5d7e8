"""LightningModules, and the networks, metrics and statistics that they use."""

from datamodules.lazy_exports import lazy_exports

_HOMES = {
    "MaskedLanguageModel": "mlm.module",
    "ProbeStack": "neurons.probe_stack",
    "RHProbe": "rh.module",
    "fill_mask": "scoring.guesses",
    "score_sentences": "scoring.likelihood",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
