"""Where the shipped YAML files lie."""

from pathlib import Path

# Found by its place and never imported, since users have a `configs` of their own.
CONFIGS = Path(__file__).parents[1] / "configs"
