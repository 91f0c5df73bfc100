"""One job: what identifies it, and how it is performed."""

import time
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from mbtibench.backend import devices
from mbtibench.backend.devices import Placement
from mbtibench.backend.meters import Stopwatch
from mbtibench.core.corpus import Corpus
from mbtibench.core.errors import Unsupported
from mbtibench.core.files import digest, path_digest
from mbtibench.core.settings import settings_of
from mbtibench.data import sources
from mbtibench.data.files import existing_file
from mbtibench.pipeline.candidates import Candidate, candidates, needs_users_code
from mbtibench.records.identity import Identity
from mbtibench.records.record import Record
from mbtibench.runner import provenance
from mbtibench.runner.evaluate import Evaluation
from mbtibench.runner.inputs import prepare
from mbtibench.runner.provenance import Placements
from mbtibench.runner.workspace import Workspace, import_ahead
from mbtibench.spec.schema import Spec
from mbtibench.tasks import task_of
from mbtibench.text import tokenize
from mbtibench.text.mask import MASK_VERSION
from mbtibench.text.word_list import list_digest, read_word_list


@dataclass(frozen=True, eq=False)
class Job:
    """Fits and scores what a spec asks for."""

    spec: Spec
    corpus: Corpus | None = None  # in place of the one that the spec names
    saves: bool = True
    resumes: bool = True  # whether a stored run will do
    returns_model: bool = False  # a long sweep would hold every model

    @cached_property
    def needs_users_code(self) -> bool:
        """If so, its methods import that code, which may crash or hang."""
        return needs_users_code(self.spec.features, self.spec.model)

    def check(self, workspace: Workspace) -> None:
        """Raise a UserError for whatever can be known to fail without doing the work."""
        spec = self.spec
        devices.require(spec.device)
        if self.corpus is None:
            sources.data_files(spec.data)
        read_word_list(spec.text.mask_words)
        if features_file := spec.features.settings.get("path"):
            existing_file(features_file)
        for candidate in self._candidates():
            candidate.new_features().check()
            candidate.new_model().check()
            if candidate.asks_a_server and spec.text.mask == "none":
                raise Unsupported(f"model={spec.model.name} sends only masked posts; leave text.mask=none out")

    @property
    def input_key(self) -> str:
        """Equal for jobs that bad data or a bad split would fail alike."""
        return digest(self.spec.data, self.spec.protocol.split_file, self.requested_identity().split)

    def libraries(self) -> set[str]:
        """Those that its models use on a CPU."""
        return _model_libraries(self._candidates())

    def requested_identity(self) -> Identity:
        """The parts that the settings decide. Unlike the others, they cannot fail."""
        return Identity.from_config(self.spec.config(), MASK_VERSION)

    def identify(self, workspace: Workspace) -> Identity:
        """The identity under which this job would be stored. Files count by their content."""
        spec, searched = self.spec, self._candidates()
        parts = [part for candidate in searched for part in (candidate.new_features(), candidate.new_model())]
        resources = {name: source for part in parts for name, source in part.sources().items()}
        # As checked, and for every candidate: `best_per_axis` only names models whose settings are in other files.
        resources["settings"] = digest([(type(part).__name__, settings_of(part)) for part in parts])
        in_memory = self.corpus and digest(self.corpus.content_sha256, self.corpus.scores_sha256)
        files = {"data": in_memory or sources.data_digest(spec.data)}
        if spec.protocol.split_file:
            files["split"] = path_digest(existing_file(spec.protocol.split_file))
        code = provenance.code(map(type, parts))
        identity = replace(self.requested_identity(), files=files, resources=resources, code=code)
        identity = identity.with_word_list(list_digest(read_word_list(spec.text.mask_words)))
        workspace.lift_limits()  # placing a stage may run its first check
        return provenance.placed(
            identity, self._planned_placements(searched, workspace), _versioned_libraries(searched)
        )

    def perform(self, workspace: Workspace, identity: Identity) -> Record:
        """Do the work, in memory."""
        record = Record(self.spec.config(), identity.digest, identity, started=time.time())
        searched, stopwatch = self._candidates(), Stopwatch()
        import_ahead(_model_libraries(searched))
        planned = self._planned_placements(searched, workspace)  # before the clock starts, as it may run a check
        with workspace.job_memory() as memory, workspace.cache.usage() as usage, stopwatch.stage("score"):
            inputs = prepare(self.spec, workspace.cache, self.corpus, stopwatch)
            trainer = inputs.trainer(stopwatch, workspace.progress)
            evaluation = Evaluation(inputs, trainer, searched, record)
            evaluation.run()
        total = sum(stopwatch.seconds.values())
        cold_total = total + usage.saved_seconds
        record.seconds = {"vectorize": 0.0, **stopwatch.seconds, "total": total, "cold_total": cold_total}
        record.peak_memory_mb = memory.bytes / 1e6
        if self.spec.refit:  # timed apart, so that the run's cost stays comparable
            started = time.perf_counter()
            evaluation.refit()
            record.seconds["refit"] = time.perf_counter() - started
        libraries = _versioned_libraries(searched)
        provenance.describe_machine(record, trainer.ran, libraries)

        if any(_reasons(trainer.ran[stage]) - _reasons(own) for stage, own in planned.items()):  # a stage fell back
            identity = provenance.placed(identity, {stage: trainer.ran[stage] for stage in planned}, libraries)
        record.identity, record.identity_parts = identity.digest, inputs.complete(identity)
        return record

    def _candidates(self) -> list[Candidate]:
        """Those that can do the task."""
        spec, task = self.spec, task_of(self.spec.task)
        able = [each for each in candidates(spec.features, spec.model) if each.new_model().offers(task.model_method)]
        if not able:
            raise Unsupported(f"model={spec.model.name} has no {task.model_form}, which task={spec.task.name} needs")
        return able

    def _planned_placements(self, searched: list[Candidate], workspace: Workspace) -> Placements:
        # Only a GPU makes the choice of library depend on the size, so a finished CPU sweep never parses its data.
        request, authors = self.spec.device, 0
        if request == "auto" and devices.gpu_names():
            authors = len(self.corpus or sources.load(self.spec.data, workspace.cache))
        planned: Placements = defaultdict(set, tokenize={tokenize.STAGE.place(request, authors)})
        for candidate in searched:
            planned["vectorize"].add(candidate.new_features().place(request, authors))
            planned["fit"].add(candidate.new_model().place(request, authors))
        return planned


def _model_libraries(searched: list[Candidate]) -> set[str]:
    return {library for candidate in searched for library in candidate.new_model().cpu_libraries()}


def _versioned_libraries(searched: list[Candidate]) -> set[str]:
    return _model_libraries(searched).union(*(candidate.new_features().further_libraries() for candidate in searched))


def _reasons(placements: set[Placement]) -> set[str]:
    return {placement.reason for placement in placements}
