"""The commands, the studies and the report. `run` calls a command from Python."""

from datamodules.lazy_exports import lazy_exports

_HOMES = {"run": "main"}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
