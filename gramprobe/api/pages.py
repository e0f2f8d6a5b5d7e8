"""Storing a quick command's result together with its page."""

from dataclasses import replace
from pathlib import Path

from gramprobe.results.query import load_results
from gramprobe.results.result import Result, stored
from gramprobe.storage.manifest import sole_writer


def stored_with_page(result: Result, out: str | Path | None) -> Result:
    """Write the tables into `out`, if one is given, and draw `report.html` from them."""
    result, page = stored(result, out), None
    if result.folder:
        from gramprobe.reporting.page import write_report

        with sole_writer(result.folder):
            page = str(write_report(load_results([result.folder]), result.folder))
    return replace(result, details=result.details | {"report": page})
