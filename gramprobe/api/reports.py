"""The report that an analysis leaves beside its tables."""

from pathlib import Path

from gramprobe.results.query import load_results


def report_of(folder: Path) -> str:
    """Write the report of a folder whose lock is held, and give its path."""
    from gramprobe.reporting.page import write_report

    return str(write_report(load_results([folder]), folder))
