"""The names under which a study's analysis is logged, and its workspace looks for it."""

STEP = "trainer/global_step"
LAYER = "layer"
OVERLAP = "overlap"
BY_STEP = ("accuracy", "selectivity", "majority")
BY_LAYER = ("layer_accuracy", "layer_top_size", "layer_control_top_size")


def probe_metric(metric: str, task: str) -> str:
    """Give the name under which a probe's metric is logged."""
    return f"probe_{metric}/{task}"
