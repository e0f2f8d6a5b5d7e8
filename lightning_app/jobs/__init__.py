"""The half of each public function that needs Lightning: a module with `run(settings)`."""

from importlib import import_module
from typing import Any

from gramprobe.results.result import Result


def run_job(job: str, settings: Any) -> Result:
    """Carry a job out in this process."""
    result: Result = import_module(f"{__name__}.{job}").run(settings)
    return result
