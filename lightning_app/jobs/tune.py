"""The job of `tune`."""

from gramprobe.api.tune import SearchOrder
from gramprobe.errors import UserError
from gramprobe.results.result import Result
from lightning_app.tuning.search import search


def run(order: SearchOrder) -> Result:
    """Run the search, and refuse one in which no trial completed."""
    result = search(order)
    if result.details["best"] is None:
        raise UserError(f"No trial completed; see {order.out / 'trials.csv'}. Narrow the space.")
    return result
