"""LightningDataModules, and the linguistics that they use."""

from datamodules.lazy_exports import lazy_exports

_HOMES = {
    "PretrainingData": "pretraining.datamodule",
    "ProbeData": "probing.datamodule",
    "Spoiler": "spoiling.spoiler",
    "TreeData": "parsing.datamodule",
    "UserError": "errors",
    "load_model": "models.loading",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
