"""LightningModules and their networks."""

from gramprobe.lazy_exports import lazy_exports

_HOMES = {
    "MaskedLanguageModel": ".mlm.module",
    "ProbeStack": ".neurons.probe_stack",
    "RHProbe": ".rh.module",
    "fill_mask": "gramprobe.models.guesses",
    "score_sentences": "gramprobe.measures.likelihood",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
