"""Addresses of the pages of MLflow's UI that show a folder's runs."""

import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from mbtibench.tracking import server
from mbtibench.tracking.contents import COST
from mbtibench.tracking.logger import EXPERIMENT, GIVEN_NAME, Logger
from mbtibench.tracking.metrics import ACCURACY

MOST_COMPARED = 50
_WORKFLOW = {"workflowType": "machine_learning"}  # without it, MLflow shows its pages for LLM traces


def links(output_dir: Path, address: str, warn: Callable[[str], None]) -> dict[str, str]:
    """By their titles: the table of runs, and for each score that plots open on, a comparison of its newest runs."""
    with server.reporting_errors(output_dir):
        logger = Logger(output_dir)
        experiment_id, runs = logger.experiment_id(EXPERIMENT), list(logger.runs())
    if not runs:
        warn("the runs were deleted in MLflow; `mbtibench sync` logs them again")
    if any(GIVEN_NAME not in run.data.tags for run in runs):
        warn(
            "some runs were logged by an earlier release, with too many metrics for MLflow's plots. "
            "Delete them in MLflow, and `mbtibench sync` logs them again"
        )

    ids_by_score = defaultdict(list)
    for run in runs:
        if run.info.status == "FINISHED" and run.data.metrics and COST in run.data.params:
            ids_by_score[_plotted_score(run)].append(run.info.run_id)
    found = {"MLflow": _link(address, f"experiments/{experiment_id}/runs")}
    for score, ids in ids_by_score.items():
        compared = {"runs": json.dumps(ids[:MOST_COMPARED]), "experiments": json.dumps([experiment_id])}
        found[f"{score} against time"] = _link(address, "compare-runs", **compared)
    return found


def _plotted_score(run: Any) -> str:
    return ACCURACY if ACCURACY in run.data.metrics else min(run.data.metrics)


def _link(address: str, page: str, **query: str) -> str:
    return f"{address}/#/{page}?{urlencode(query | _WORKFLOW, quote_via=quote)}"
