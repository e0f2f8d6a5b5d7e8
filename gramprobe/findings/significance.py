"""When a tested difference counts."""

from collections.abc import Mapping
from typing import Any

from gramprobe.stats.repeats import ALPHA


def is_significant(row: Mapping[str, Any]) -> bool:
    """Tell whether a row's test passes, once corrected for the others of its family."""
    return bool(row["p_holm"] < ALPHA)
