"""Writes records and reports as MLflow runs."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from mbtibench.core.files import digest
from mbtibench.records import report_folder
from mbtibench.records.record import Record
from mbtibench.tracking import contents, server
from mbtibench.tracking.contents import Standing
from mbtibench.tracking.differences import run_name
from mbtibench.tracking.metrics import compared_metrics

EXPERIMENT = "mbtibench"
REPORTS = "mbtibench reports"
GIVEN_NAME = "given_name"  # a tag: the name that we last gave. Runs that earlier releases logged have none


class Logger:
    """A client of one output folder's store."""

    def __init__(self, output_dir: Path) -> None:
        self.output_dir = output_dir.resolve()
        self.client = server.client_for(output_dir)

    def log_run(self, record: Record, standing: Standing) -> bool:
        """Add a run, unless MLflow has one as new with its identity. Says whether it did."""
        from mlflow.entities import Dataset, DatasetInput, Metric, Param

        name, start_time = run_name(record, standing.varied), _milliseconds(record.started)
        tags = contents.tags(record) | standing.tags | {GIVEN_NAME: name}
        run_id = self._start(EXPERIMENT, name, record.identity, start_time, tags)
        if run_id is None:
            return False
        by_key = compared_metrics(record)
        metrics = [Metric(key, value, start_time, step) for key in by_key for step, value in by_key[key]]
        parameters = [Param(*pair) for pair in contents.parameters(record, standing.varied).items()]
        self.client.log_batch(run_id, metrics=metrics, params=parameters)
        if dataset := contents.dataset(record):
            self.client.log_inputs(run_id, [DatasetInput(Dataset(**dataset))])
        for file in contents.artifacts(record):
            self.client.log_artifact(run_id, str(file))
        status = "FINISHED" if record.status == "ok" else "FAILED"
        self._finish(run_id, status, start_time, record.seconds.get("cold_total"))  # the seconds that tables show
        return True

    def revise(self, standings: Mapping[Record, Standing], revisable_tags: Collection[str]) -> None:
        """Bring logged runs up to date with their standings. Of `revisable_tags`, those that no longer hold go."""
        record_of = {record.identity: record for record in standings}
        for run in list(self.runs()):
            record = record_of.get(run.data.tags.get("identity"))
            if record and GIVEN_NAME in run.data.tags:
                self._revise_run(run, record, standings[record], revisable_tags)

    def log_report(self, page: Path) -> bool:
        """Add the report's files in place of the last report's. Says whether it did."""
        name, start_time = f"report of {self.output_dir.name}", _milliseconds(page.stat().st_mtime)
        run_id = self._start(REPORTS, name, digest(self.output_dir), start_time, {})
        if run_id is None:
            return False
        for file in report_folder.our_files(self.output_dir):
            self.client.log_artifact(run_id, str(file))
        self._finish(run_id, "FINISHED", start_time, seconds=None)
        return True

    def runs(self) -> Iterator[Any]:
        """MLflow's runs of records, newest first."""
        experiment_ids, token = [self.experiment_id(EXPERIMENT)], None
        while True:
            page = self.client.search_runs(experiment_ids, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def experiment_id(self, name: str) -> str:
        """Of the experiment that takes runs under this name, which is created if need be."""
        found = self.client.get_experiment_by_name(name)
        if found and found.lifecycle_stage == "active":
            return found.experiment_id
        if found:
            self._free_the_name(found)
        location = None if server.is_remote(self.output_dir) else (self.output_dir / server.ARTIFACTS).as_uri()
        tags = {"mlflow.experimentKind": "custom_model_development"}  # opens on the runs, not on LLM traces
        return self.client.create_experiment(name, location, tags)

    def _free_the_name(self, deleted: Any) -> None:
        """A deleted experiment keeps its name and takes no runs, and only an active one can be renamed."""
        self.client.restore_experiment(deleted.experiment_id)
        self.client.rename_experiment(deleted.experiment_id, f"{deleted.name} (deleted, {deleted.experiment_id})")
        self.client.delete_experiment(deleted.experiment_id)

    def _start(self, experiment: str, name: str, identity: str, start_time: int, tags: dict[str, Any]) -> str | None:
        """A new MLflow run in place of older or half-logged ones of this identity; None if one is as new."""
        experiment_id = self.experiment_id(experiment)
        same = self.client.search_runs([experiment_id], f"tags.identity = '{contents.as_key(identity)}'")
        if tags.get("error") and any(run.info.status == "FINISHED" for run in same):
            return None
        if any(run.info.status in ("FINISHED", "FAILED") and run.info.start_time >= start_time for run in same):
            return None
        for run in same:
            if run.info.status == "RUNNING":
                self.client.set_terminated(run.info.run_id, "KILLED")
            self.client.delete_run(run.info.run_id)
        texts = contents.as_texts(tags) | {"identity": identity}
        return self.client.create_run(experiment_id, start_time, texts, name).info.run_id

    def _finish(self, run_id: str, status: str, start_time: int, seconds: float | None) -> None:
        if seconds is None:  # without an end, MLflow shows no duration
            self.client.update_run(run_id, status=status)
        else:
            self.client.set_terminated(run_id, status, start_time + _milliseconds(seconds))

    def _revise_run(self, run: Any, record: Record, standing: Standing, revisable_tags: Collection[str]) -> None:
        from mlflow.entities import Param, RunTag

        run_id, logged_tags, name = run.info.run_id, run.data.tags, run_name(record, standing.varied)
        tags = contents.as_texts(standing.tags)
        is_renamed_by_user = run.info.run_name != logged_tags[GIVEN_NAME]
        if not is_renamed_by_user:
            tags |= {GIVEN_NAME: name, "mlflow.runName": name}
        parameters = contents.parameters(record, standing.varied)
        new_parameters = [Param(key, text) for key, text in parameters.items() if key not in run.data.params]
        new_tags = [RunTag(key, text) for key, text in tags.items() if logged_tags.get(key) != text]
        if new_parameters or new_tags:
            self.client.log_batch(run_id, params=new_parameters, tags=new_tags)
        for key in revisable_tags:
            if key in logged_tags and key not in tags:
                self.client.delete_tag(run_id, key)


def _milliseconds(seconds: float) -> int:
    return int(seconds * 1000)
