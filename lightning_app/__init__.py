"""The command line and the scheduling of runs. `run` calls a command from Python."""

from gramprobe.lazy_exports import lazy_exports

_HOMES = {"run": ".main"}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
