"""Figures as text, for the report and the terminal alike."""

import math
from collections.abc import Mapping
from typing import Any

SYNTHETIC_NOTE = (
    "This rests on synthetic data: it shows the method, and nothing about a real language."
)


def number(value: float | None, digits: int = 3) -> str:
    """Give a number as text, or a dash if there is none."""
    if value is None or math.isnan(value):
        return "–"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:z,.{digits}f}" if abs(value) < 1e7 else f"{value:.2e}"


def with_interval(row: Mapping[str, Any] | None, digits: int = 3) -> str:
    """`0.670 [0.650, 0.690]`, from a row with a value and perhaps its bounds."""
    value, low, high = ((row or {}).get(key) for key in ("value", "low", "high"))
    if value is None or low is None or high is None or math.isnan(low):
        return number(value, digits)
    value, low, high = (number(float(bound), digits) for bound in (value, low, high))
    return f"{value} [{low}, {high}]"
