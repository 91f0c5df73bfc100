"""Views of records: ranked tables, figures and the page."""

from pathlib import Path

from mbtibench.records.record import Record

DRAWING_MODULE = "mbtibench.report.run_figures"


def draw_run(record: Record, folder: Path) -> None:
    """Add a run's figures to its folder. matplotlib is loaded only now."""
    from mbtibench.report.run_figures import write_figures

    write_figures(record, folder)
